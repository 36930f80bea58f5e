//! The saved form of a replay is a run of MessagePack values: a [`Header`], each episode as a byte
//! string that holds its own MessagePack, the selector's state as a byte string, and any inherited and
//! demonstrated episodes like the others.

use std::io::{Read, Write};

use maxent_core::{BoxedError, EnvSpec, Episode, GoalAudit};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_bytes::{ByteBuf, Bytes};

use crate::{
    Selector, Store,
    other_sources::{OtherSources, Pool},
};

const FORMAT: u32 = 2;
/// No run gets this far, and counting on from here cannot overflow.
const MAX_COUNT: u64 = 1 << 62;

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    episodes: u64,
    evicted_episodes: u64,
    evicted_steps: u64,
    /// Format 1 has none.
    audit: Option<GoalAudit>,
    /// How many episodes are inherited, and their worth.
    #[serde(default)]
    inherited: (u64, f64),
    #[serde(default)]
    demonstrated: (u64, f64),
}

/// The fields of a saved [`Episode`] that its accessors index by, and so must agree.
#[derive(Deserialize)]
struct Layout<'a> {
    state_dim: usize,
    goal_dim: usize,
    action_dim: usize,
    rows: &'a [u8],
}

impl Layout<'_> {
    fn check(&self, spec: &EnvSpec) -> Result<(), String> {
        let saved = [self.state_dim, self.goal_dim, self.action_dim];
        let expected = [spec.state_dim, spec.goal_dim, spec.actions.dim()];
        if saved != expected {
            return Err(format!(
                "its states, goals and actions have {saved:?} numbers, but the task's {expected:?}"
            ));
        }
        let observation = self.state_dim + self.goal_dim;
        let row = observation + self.action_dim + 1;
        if self.rows.len() / size_of::<f32>() % row != observation {
            return Err("an episode ends in the middle of a step".into());
        }
        Ok(())
    }
}

pub(crate) fn write(
    store: &Store,
    others: &OtherSources,
    selector: &mut dyn Selector,
    writer: &mut dyn Write,
) -> Result<(), BoxedError> {
    let [inherited, demonstrated] =
        others.pools().map(|pool| (pool.episodes.len() as u64, pool.worth));
    let header = Header {
        format: FORMAT,
        episodes: store.episodes().len() as u64,
        evicted_episodes: store.ids().start,
        evicted_steps: store.evicted_steps(),
        audit: Some(store.audit.clone()),
        inherited,
        demonstrated,
    };
    put(writer, &header)?;
    put_episodes(writer, store.episodes())?;
    put(writer, Bytes::new(&selector.save(store)?))?;
    put_episodes(writer, others.pools().into_iter().flat_map(|pool| &pool.episodes))
}

fn put_episodes<'a>(
    writer: &mut dyn Write,
    episodes: impl IntoIterator<Item = &'a Episode>,
) -> Result<(), BoxedError> {
    let mut encoded = Vec::new();
    episodes.into_iter().try_for_each(|episode| {
        encoded.clear();
        put(&mut encoded, episode)?;
        put(writer, Bytes::new(&encoded))
    })
}

fn take_header(reader: &mut dyn Read) -> Result<Header, BoxedError> {
    let header @ Header { format, .. } = take(reader)?;
    if !(1..=FORMAT).contains(&format) {
        return Err(format!("it has format {format}, and this version reads up to {FORMAT}").into());
    }
    Ok(header)
}

fn take_episode(reader: &mut dyn Read, spec: &EnvSpec) -> Result<Episode, BoxedError> {
    let encoded: ByteBuf = take(reader)?;
    rmp_serde::from_slice::<Layout<'_>>(&encoded)?.check(spec)?;
    let episode: Episode = rmp_serde::from_slice(&encoded)?;
    let fits = episode.pursued_goal().is_none_or(|goal| goal.len() == spec.goal_dim);
    Ok(fits.then_some(episode).ok_or("an episode pursued a goal of another size")?)
}

/// Reads evenly spaced stored episodes of about `most` steps at most, and counts the steps of all.
pub(crate) fn read_some(
    spec: &EnvSpec,
    most: usize,
    reader: &mut dyn Read,
) -> Result<(Vec<Episode>, usize), BoxedError> {
    let (mut kept, mut stride, mut kept_steps, mut steps) = (Vec::new(), 1, 0, 0);
    for index in 0..take_header(reader)?.episodes {
        let episode = take_episode(reader, spec)?;
        steps += episode.len();
        if index % stride == 0 {
            kept_steps += episode.len();
            kept.push(episode);
        }
        if kept_steps > most && kept.len() > 1 {
            (kept, stride) = (kept.into_iter().step_by(2).collect(), 2 * stride);
            kept_steps = kept.iter().map(Episode::len).sum();
        }
    }
    Ok((kept, steps))
}

/// Reads a store with the task and capacity of `like`, then restores `selector` for it.
pub(crate) fn read(
    like: &Store,
    selector: &mut dyn Selector,
    reader: &mut dyn Read,
) -> Result<(Store, OtherSources), BoxedError> {
    let Header {
        episodes, evicted_episodes, evicted_steps, audit, inherited, demonstrated, ..
    } = take_header(reader)?;
    if evicted_episodes > evicted_steps || evicted_steps > MAX_COUNT {
        return Err("its counts of evicted episodes and steps are impossible".into());
    }
    let capacity = like.capacity();
    let mut store = Store::new(like.spec().clone(), capacity, evicted_episodes, evicted_steps);
    for _ in 0..episodes {
        let episode = take_episode(reader, store.spec())?;
        if store.len() + episode.len() > capacity {
            return Err(format!("it holds more steps than the capacity of {capacity}").into());
        }
        store.push(episode)?;
    }
    if let Some(audit) = audit {
        store.audit = audit;
    }
    let selector_state: ByteBuf = take(reader)?;
    let mut take_pool = |(count, worth)| {
        let episodes: Result<_, _> =
            (0..count).map(|_| take_episode(reader, store.spec())).collect();
        episodes.map(|episodes| Pool::new(episodes, worth))
    };
    let others =
        OtherSources { inherited: take_pool(inherited)?, demonstrated: take_pool(demonstrated)? };
    selector.restore(&store, &selector_state)?;
    Ok((store, others))
}

/// Decodes the state of the selector called `name`.
pub(crate) fn selector_state<T: DeserializeOwned>(name: &str, saved: &[u8]) -> Result<T, String> {
    rmp_serde::from_slice(saved)
        .map_err(|error| format!("it was not saved with {name}, or is damaged: {error}"))
}

fn put(writer: &mut dyn Write, value: &(impl Serialize + ?Sized)) -> Result<(), BoxedError> {
    rmp_serde::encode::write_named(writer, value).map_err(|error| match error {
        // The encoder's own message would hide the cause, such as a full disk.
        rmp_serde::encode::Error::InvalidValueWrite(cause) => std::io::Error::from(cause).into(),
        other => other.into(),
    })
}

fn take<T: DeserializeOwned>(reader: &mut dyn Read) -> Result<T, String> {
    rmp_serde::from_read(reader).map_err(|error| format!("it is cut off or damaged: {error}"))
}
