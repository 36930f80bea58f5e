//! PER's priority of each stored step, apart from how steps are drawn by it.

use std::ops::Range;

use maxent_core::{BoxedError, floats};
use serde::{Deserialize, Serialize};

use crate::{PerConfig, Pick, Store, saving};

/// A full buffer of such priorities still sums to a finite `f32`.
const MAX_PRIORITY: f32 = 1e20;

/// Where priorities are kept.
pub(crate) trait Slots: Default {
    /// All that have been set, and perhaps some zeros.
    fn values(&self) -> &[f32];

    /// Sets `slots` to a finite priority that is not negative, growing to hold them.
    fn fill(&mut self, slots: Range<usize>, priority: f32);
}

impl Slots for Vec<f32> {
    fn values(&self) -> &[f32] {
        self
    }

    fn fill(&mut self, slots: Range<usize>, priority: f32) {
        self.resize(self.len().max(slots.end), 0.0);
        self[slots].fill(priority);
    }
}

pub(crate) struct Priorities<S> {
    pub config: PerConfig,
    /// A ring: the run's step number i has slot i mod capacity.
    pub slots: S,
    /// The run's step numbers that the ring holds.
    held: Range<u64>,
    highest: f32,
    batches: u64,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    /// Oldest step first.
    #[serde(with = "floats")]
    priorities: Vec<f32>,
    highest: f32,
    batches: u64,
}

/// Turns the indices of stored steps into slots and back.
#[derive(Clone, Copy)]
pub(crate) struct Ring {
    oldest: usize,
    capacity: usize,
}

impl Ring {
    pub fn of(store: &Store) -> Self {
        Self { oldest: slot_of_step(store, store.evicted_steps()), capacity: store.capacity() }
    }

    pub fn slot(self, index: usize) -> usize {
        wrapped(self.oldest + index, self.capacity)
    }

    pub fn index(self, slot: usize) -> usize {
        wrapped(slot + self.capacity - self.oldest, self.capacity)
    }
}

/// `place % len` for a place below `2 · len`, without a division.
pub(crate) fn wrapped(place: usize, len: usize) -> usize {
    place.min(place.wrapping_sub(len))
}

impl<S: Slots> Priorities<S> {
    pub fn new(config: PerConfig) -> Self {
        Self { config, slots: S::default(), held: 0..0, highest: 1.0, batches: 0 }
    }

    /// Turns the priorities of the next batch into its importance weights.
    pub fn weigh_batch(&mut self, mut priorities: Vec<f32>) -> Vec<f32> {
        let lowest = priorities.iter().copied().fold(f32::INFINITY, f32::min);
        let exponent = self.config.importance_exponent_after(self.batches) as f32;
        self.batches = self.batches.saturating_add(1);
        priorities.iter_mut().for_each(|priority| *priority = (lowest / *priority).powf(exponent));
        priorities
    }

    pub fn inserted(&mut self, store: &Store) {
        let stored = stored_steps(store);
        self.fill(store, self.held.start..stored.start, 0.0);
        self.fill(store, self.held.end..stored.end, self.highest);
        self.held = stored;
    }

    pub fn record_errors(&mut self, store: &Store, picks: &[Pick], td_errors: &[f32]) {
        let (epsilon, exponent) = (self.config.epsilon as f32, self.config.exponent as f32);
        let ring = Ring::of(store);
        for (&pick, error) in picks.iter().zip(td_errors) {
            if let Some(slot) = store.index_of(pick).map(|index| ring.slot(index)) {
                let priority = (error.abs() + epsilon).powf(exponent).min(MAX_PRIORITY);
                self.slots.fill(slot..slot + 1, priority);
                self.highest = self.highest.max(priority);
            }
        }
    }

    /// The mean priority of each episode's steps, as a share of that of all steps.
    pub fn of_episodes(&self, store: &Store) -> Vec<f64> {
        let mean = self.of_steps(store).map(f64::from).sum::<f64>() / store.len() as f64;
        let mut steps = self.of_steps(store).map(f64::from);
        let relative = |length| steps.by_ref().take(length).sum::<f64>() / length as f64 / mean;
        store.lengths().map(relative).collect()
    }

    pub fn save(&self, store: &Store) -> Result<Vec<u8>, BoxedError> {
        let priorities = self.of_steps(store).collect();
        let saved = Saved { priorities, highest: self.highest, batches: self.batches };
        Ok(rmp_serde::to_vec_named(&saved)?)
    }

    /// What [`save`](Self::save) wrote, with these settings.
    pub fn restored(&self, store: &Store, saved: &[u8]) -> Result<Self, BoxedError> {
        let Saved { priorities, highest, batches } = saving::selector_state("PER", saved)?;
        let in_range = |priority: &f32| (f32::MIN_POSITIVE..=MAX_PRIORITY).contains(priority);
        if priorities.len() != store.len() || !priorities.iter().chain([&highest]).all(in_range) {
            return Err("PER does not have one positive, finite priority for each step".into());
        }
        let held = stored_steps(store);
        let mut restored = Self { held, highest, batches, ..Self::new(self.config.clone()) };
        for (step, priority) in stored_steps(store).zip(priorities) {
            restored.fill(store, step..step + 1, priority);
        }
        Ok(restored)
    }

    fn fill(&mut self, store: &Store, steps: Range<u64>, priority: f32) {
        let start = slot_of_step(store, steps.start);
        let end = start + (steps.end - steps.start) as usize;
        self.slots.fill(start..end.min(store.capacity()), priority);
        self.slots.fill(0..end.saturating_sub(store.capacity()), priority);
    }

    /// Oldest first.
    fn of_steps(&self, store: &Store) -> impl Iterator<Item = f32> {
        let ring = Ring::of(store);
        (0..store.len()).map(move |index| self.slots.values()[ring.slot(index)])
    }
}

fn slot_of_step(store: &Store, step: u64) -> usize {
    (step % store.capacity() as u64) as usize
}

fn stored_steps(store: &Store) -> Range<u64> {
    store.evicted_steps()..store.evicted_steps() + store.len() as u64
}
