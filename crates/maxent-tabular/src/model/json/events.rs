//! Reads a JSON object of nested arrays as a stream of events, and builds no tree.

use std::{
    fmt,
    io::{BufReader, Read},
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use maxent_core::nearest_name;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::{Error, Result};

/// What was found at a path of array indices.
#[derive(Clone, Copy, Debug)]
pub(super) enum Event {
    Number(f64),
    Flag(bool),
    /// An array of this length has ended.
    End(usize),
}

impl fmt::Display for Event {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(out, "{number:?}"),
            Self::Flag(flag) => write!(out, "{flag}"),
            Self::End(length) => write!(out, "an array of length {length}"),
        }
    }
}

/// What takes the events.
pub(super) trait Sink {
    /// Stands for a key, so that no event compares text.
    type Key: Copy + PartialEq + 'static;

    const KEYS: &[(&'static str, Self::Key)];

    fn take(&mut self, key: Self::Key, path: &[usize], event: Event) -> Result<()>;

    /// What a path means, such as "state 1, action 0".
    fn describe(key: Self::Key, path: &[usize]) -> Option<String>;
}

/// Feeds `sink`. Every error names the place, the line and the column.
pub(super) fn read<S: Sink>(source: impl Read, sink: &mut S) -> Result<()> {
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    let mut json = serde_json::Deserializer::from_reader(BufReader::with_capacity(1 << 16, text));
    let mut cursor = Cursor { sink, key: None, path: Vec::new() };
    let result = json.deserialize_map(Object(&mut cursor)).and_then(|()| json.end());
    result.map_err(|error| Error::Invalid(cursor.explain(&error)))
}

/// Where the reader is. An error leaves it at the fault.
struct Cursor<'a, S: Sink> {
    sink: &'a mut S,
    key: Option<(&'static str, S::Key)>,
    path: Vec<usize>,
}

impl<S: Sink> Cursor<'_, S> {
    fn emit<E: de::Error>(&mut self, event: Event) -> std::result::Result<(), E> {
        let (_, key) = self.key.expect("values are read after their key");
        self.sink.take(key, &self.path, event).map_err(E::custom)
    }

    fn explain(&self, error: &serde_json::Error) -> String {
        let cause = error.to_string();
        // This is how serde_json reports a comment, and the NaN and Infinity that Python writes.
        let foreign = ["expected value", "invalid number", "expected `,`", "key must be a string"];
        let foreign = foreign.iter().any(|start| cause.starts_with(start));
        let hint = if foreign { " (JSON allows no NaN, Infinity or comments)" } else { "" };
        let Some((name, key)) = self.key else {
            let malformed = error.is_syntax() || error.is_eof();
            return if malformed { format!("not valid JSON text: {cause}{hint}") } else { cause };
        };
        let indices: String = self.path.iter().take(4).map(|index| format!("[{index}]")).collect();
        let meaning = S::describe(key, &self.path).filter(|meaning| !cause.contains(meaning));
        let meaning = meaning.map(|meaning| format!(" ({meaning})")).unwrap_or_default();
        format!("`{name}{indices}`{meaning}: {cause}{hint}")
    }
}

/// The file's one object.
struct Object<'a, 'b, S: Sink>(&'a mut Cursor<'b, S>);

impl<'de, S: Sink> Visitor<'de> for Object<'_, '_, S> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object that describes an MDP")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> std::result::Result<(), A::Error> {
        let mut seen = Vec::new();
        while let Some(name) = map.next_key::<String>()? {
            let Some(&key) = S::KEYS.iter().find(|(known, _)| *known == name) else {
                return Err(de::Error::custom(unknown_key::<S>(&name)));
            };
            if seen.contains(&key) {
                return Err(de::Error::custom(format!("the key `{name}` is given a second time")));
            }
            seen.push(key);
            self.0.key = Some(key);
            map.next_value_seed(&mut *self.0)?;
            self.0.key = None;
        }
        Ok(())
    }
}

fn unknown_key<S: Sink>(name: &str) -> String {
    let name: String = name.chars().take(40).collect();
    let known: Vec<_> = S::KEYS.iter().map(|(name, _)| *name).collect();
    let advice = match nearest_name(&name, known.iter().copied()) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => format!("the keys are {}", known.join(", ")),
    };
    format!("unknown key {name:?} ({advice})")
}

impl<'de, S: Sink> DeserializeSeed<'de> for &mut Cursor<'_, S> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> std::result::Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de, S: Sink> Visitor<'de> for &mut Cursor<'_, S> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a number or an array")
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> std::result::Result<(), E> {
        self.emit(Event::Number(number))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> std::result::Result<(), E> {
        self.visit_f64(number as f64)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> std::result::Result<(), E> {
        self.visit_f64(number as f64)
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> std::result::Result<(), E> {
        self.emit(Event::Flag(flag))
    }

    /// A key whose value is `null` counts as absent.
    fn visit_unit<E: de::Error>(self) -> std::result::Result<(), E> {
        if self.path.is_empty() {
            Ok(())
        } else {
            Err(E::invalid_type(de::Unexpected::Unit, &self))
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> std::result::Result<(), A::Error> {
        let depth = self.path.len();
        self.path.push(0);
        while items.next_element_seed(&mut *self)?.is_some() {
            self.path[depth] += 1;
        }
        let length = self.path[depth];
        self.path.pop();
        self.emit(Event::End(length))
    }
}
