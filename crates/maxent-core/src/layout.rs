use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::{ActionSpace, EnvError, EnvSpec};

/// The name of the field that holds an [action mask](ActionSpace::Masked).
pub const MASK_FIELD: &str = "action_mask";

/// What the numbers of a policy's input and output stand for.
///
/// ```
/// use maxent_core::{Field, Layout};
///
/// let layout = Layout::new([Field::new("position", [2]), Field::new("speed", [1])]);
/// assert_eq!(layout.to_string(), "position 0..2, speed 2..3");
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Layout {
    /// The parts of [`Observation::input`](crate::Observation::input), in order: those of the
    /// state, then of the achieved goal, then of the desired goal.
    pub fields: Vec<Field>,
    /// The arrays in which a task outside Rust takes an action; empty for a task in Rust.
    #[serde(default)]
    pub actions: Vec<ActionField>,
}

/// One named part of an observation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Its shape as the task gives it.
    pub shape: Vec<usize>,
    /// If it is one-hot in the input, the values that each of its elements can take.
    #[serde(default)]
    pub choices: Vec<Choices>,
}

/// `count` whole numbers, from `start` on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choices {
    /// The first.
    pub start: i64,
    /// How many.
    pub count: usize,
}

/// One array of an action, as an export gives it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ActionField {
    /// `action`, or its path inside a dictionary of that name.
    pub name: String,
    /// Its shape.
    pub shape: Vec<usize>,
    /// The type of its values, if they are whole numbers.
    pub whole: Option<WholeType>,
    /// If its elements are choices, what the first of each is called.
    pub starts: Vec<i64>,
}

impl ActionField {
    /// The one array of a task that names none.
    pub fn unnamed(actions: &ActionSpace) -> Self {
        let is_single = matches!(actions.unmasked(), ActionSpace::Discrete(_));
        Self {
            name: "action".into(),
            shape: if is_single { Vec::new() } else { vec![actions.dim()] },
            whole: (actions.choices() > 0).then_some(WholeType::Int64),
            starts: vec![0; actions.counts().len()],
        }
    }

    /// How many numbers of the action it takes.
    pub fn width(&self) -> usize {
        self.shape.iter().product()
    }
}

/// The types of whole numbers, by NumPy's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "the names say it all")]
pub enum WholeType {
    Bool,
    Int8,
    Int16,
    Int32,
    Int64,
    Uint8,
    Uint16,
    Uint32,
    Uint64,
}

impl Field {
    /// An array of real numbers.
    pub fn new(name: impl Into<String>, shape: impl Into<Vec<usize>>) -> Self {
        Self { name: name.into(), shape: shape.into(), choices: Vec::new() }
    }

    /// How many numbers of the input it takes.
    pub fn width(&self) -> usize {
        match &self.choices[..] {
            [] => self.shape.iter().product(),
            choices => choices.iter().map(|choices| choices.count).sum(),
        }
    }
}

impl Layout {
    /// The layout of these fields, in the order of the input.
    pub fn new(fields: impl IntoIterator<Item = Field>) -> Self {
        Self { fields: fields.into_iter().collect(), actions: Vec::new() }
    }

    /// What stands in for the layout of a task that gives none.
    pub fn unnamed(spec: &EnvSpec) -> Self {
        let parts = [
            ("observation", spec.mask_columns().start),
            (MASK_FIELD, spec.actions.mask_dim()),
            ("achieved_goal", spec.goal_dim),
            ("desired_goal", spec.goal_dim),
        ];
        let present = parts.into_iter().filter(|(_, width)| *width > 0);
        Self::new(present.map(|(name, width)| Field::new(name, [width])))
    }

    /// Refuses a layout that does not describe `spec`, or that repeats a name.
    pub fn check(&self, spec: &EnvSpec) -> Result<(), EnvError> {
        let (mut names, width) =
            (HashSet::new(), self.fields.iter().map(Field::width).sum::<usize>());
        let action_width = self.actions.iter().map(ActionField::width).sum::<usize>();
        let fault = if let Some(field) = self.fields.iter().find(|field| !names.insert(&field.name))
        {
            format!("has two fields called `{}`", field.name)
        } else if width != spec.input_dim() {
            format!("has {width} numbers, but its observations have {}", spec.input_dim())
        } else if !self.actions.is_empty() && action_width != spec.actions.dim() {
            "has a shape that does not fit its actions".into()
        } else {
            return Ok(());
        };
        Err(EnvError::new(format!("the task's layout {fault}")))
    }

    /// Each field with the column at which it starts.
    pub fn columns(&self) -> impl Iterator<Item = (usize, &Field)> {
        self.fields.iter().scan(0, |end, field| {
            *end += field.width();
            Some((*end - field.width(), field))
        })
    }

    /// For each column of the input as it was `before`, where it is now; or else the first way in
    /// which more than the order has changed, in words.
    pub fn places_of(&self, before: &Self) -> Result<Vec<usize>, String> {
        let mut now: HashMap<_, _> =
            self.columns().map(|(start, field)| (&field.name, (start, field))).collect();
        let mut places = Vec::new();
        for was @ Field { name, .. } in &before.fields {
            match now.remove(name) {
                Some((start, is)) if is == was => places.extend(start..start + is.width()),
                Some((_, is)) if is.shape != was.shape => {
                    return Err(format!(
                        "`{name}` has shape {:?}, and had {:?}",
                        is.shape, was.shape
                    ));
                }
                Some(_) => return Err(format!("`{name}` takes other values")),
                None => return Err(format!("it has no field `{name}` (its input is {self})")),
            }
        }
        match now.into_keys().min() {
            Some(name) => Err(format!("it has a new field `{name}`")),
            None if !before.actions.is_empty() && self.actions != before.actions => {
                Err("its actions have another name, order, shape, type or first value".into())
            }
            None => Ok(places),
        }
    }
}

impl std::fmt::Display for Layout {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let show = |(start, field): (usize, &Field)| {
            let encoding = if field.choices.is_empty() { "" } else { " (one-hot)" };
            format!("{} {start}..{}{encoding}", field.name, start + field.width())
        };
        formatter.write_str(&self.columns().map(show).collect::<Vec<_>>().join(", "))
    }
}
