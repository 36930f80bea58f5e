use maxent_core::{BoxedError, Rng};
use serde::{Deserialize, Serialize};

use crate::{Pick, Store};

/// Chooses which stored steps to replay. Only [`select`](Selector::select) has no default.
///
/// ```
/// use maxent_core::Rng;
/// use maxent_replay::{Selection, Selector, Store};
///
/// /// Replays the later of two random steps, which favours recent experience.
/// struct Recent;
///
/// impl Selector for Recent {
///     fn select(&mut self, store: &Store, count: usize, rng: &mut Rng) -> Selection {
///         let mut index = || rng.below(store.len());
///         (0..count).map(|_| store.pick(index().max(index()))).collect()
///     }
/// }
/// ```
pub trait Selector: Send {
    /// Picks `count` steps from a store that is not empty.
    fn select(&mut self, store: &Store, count: usize, rng: &mut Rng) -> Selection;

    /// Hears that the store's newest episode has just arrived. Those before the start of
    /// [`Store::ids`] have been evicted.
    fn inserted(&mut self, _store: &Store) -> Result<(), BoxedError> {
        Ok(())
    }

    /// Whether the learner should report its TD errors.
    fn wants_errors(&self) -> bool {
        false
    }

    /// Hears a finite TD error for each of `picks`, some of which may have been evicted since.
    fn record_errors(&mut self, _store: &Store, _picks: &[Pick], _td_errors: &[f32]) {}

    /// For reports: how likely each episode's steps are to be picked, oldest first, with 1 for as
    /// likely as under uniform replay.
    fn priorities(&self, store: &Store) -> Vec<f64> {
        vec![1.0; store.episodes().len()]
    }

    /// Counts for the metrics.
    fn stats(&self) -> SelectorStats {
        SelectorStats::default()
    }

    /// Everything on which later picks depend, in any encoding. Saving must not change them.
    fn save(&mut self, _store: &Store) -> Result<Vec<u8>, BoxedError> {
        Ok(Vec::new())
    }

    /// Takes back what [`save`](Selector::save) gave when these episodes were stored, without
    /// calls to [`inserted`](Selector::inserted). It should change nothing if it fails.
    fn restore(&mut self, _store: &Store, saved: &[u8]) -> Result<(), BoxedError> {
        if saved.is_empty() { Ok(()) } else { Err("it was saved with another selector".into()) }
    }
}

/// The steps that a [`Selector`] chose. Collecting [`Pick`]s gives one without weights.
#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    /// The steps.
    pub picks: Vec<Pick>,
    /// A factor on each step's loss, if the selector corrects for its bias.
    pub weights: Option<Vec<f32>>,
}

impl FromIterator<Pick> for Selection {
    fn from_iter<I: IntoIterator<Item = Pick>>(picks: I) -> Self {
        Self { picks: picks.into_iter().collect(), weights: None }
    }
}

/// How a selector's model has fared.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SelectorStats {
    /// Refits that have taken effect.
    pub refits: u64,
    /// Refits that failed, and left the last model in place.
    pub failed_refits: u64,
    /// Why the latest of those failed; empty if none has.
    pub last_failure: String,
    /// The power of the ranks, once there has been a fit.
    pub rank_power: Option<f64>,
}

/// Gives every stored step the same chance.
#[derive(Clone, Copy, Debug, Default)]
pub struct Uniform;

impl Uniform {
    /// The uniform selector.
    pub fn new() -> Self {
        Self
    }
}

impl Selector for Uniform {
    fn select(&mut self, store: &Store, count: usize, rng: &mut Rng) -> Selection {
        Selection { picks: store.draw_uniformly(count, rng), weights: None }
    }
}
