use std::ops::Range;

use maxent_core::{BoxedError, Rng, SettingError, floats, require_within};
use serde::{Deserialize, Serialize};

use crate::{Pick, ReplayError, Selection, Selector, Store, saving, sum_tree::SumTree};

/// A full buffer of such priorities still sums to a finite `f32`.
const MAX_PRIORITY: f32 = 1e20;

/// The settings of [`Per`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PerConfig {
    /// A step's priority is (|TD error| + `epsilon`) to this power; 0 is uniform replay.
    pub exponent: f64,
    /// The exponent of the importance weights at the first batch. It rises linearly to 1.
    pub importance_exponent: f64,
    /// The batches over which it rises; 0 keeps it where it starts.
    pub anneal_updates: u64,
    /// Keeps a step without error from never being replayed again.
    pub epsilon: f64,
}

impl Default for PerConfig {
    fn default() -> Self {
        Self { exponent: 0.6, importance_exponent: 0.4, anneal_updates: 100_000, epsilon: 1e-6 }
    }
}

impl PerConfig {
    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<(), SettingError> {
        require_within("per.exponent", self.exponent, 0.0..=1.0)?;
        require_within("per.importance_exponent", self.importance_exponent, 0.0..=1.0)?;
        require_within("per.epsilon", self.epsilon, 1e-12..=1000.0)
    }

    fn importance_exponent_after(&self, batches: u64) -> f64 {
        let progress = batches.min(self.anneal_updates) as f64 / self.anneal_updates.max(1) as f64;
        self.importance_exponent + (1.0 - self.importance_exponent) * progress
    }
}

/// Proportional prioritised experience replay (Schaul et al., 2016).
///
/// A step's priority follows its latest TD error, under whichever goal it was replayed with. New
/// steps get the highest priority seen so far. A batch's largest importance weight is 1.
pub struct Per {
    config: PerConfig,
    /// A ring: the run's step number i has slot i mod capacity.
    tree: SumTree,
    /// The run's step numbers that the tree holds.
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

impl Per {
    /// The selector for these settings.
    pub fn new(config: PerConfig) -> Result<Self, ReplayError> {
        config.check()?;
        Ok(Self { config, tree: SumTree::default(), held: 0..0, highest: 1.0, batches: 0 })
    }

    /// A selector with these settings that has seen nothing.
    pub(crate) fn emptied(&self) -> Self {
        Self::new(self.config.clone()).expect("the settings have been checked")
    }

    /// The priorities of stored steps.
    pub(crate) fn priorities_of(&self, store: &Store, picks: &[Pick]) -> Vec<f32> {
        let slot = |pick: &Pick| self.slot_of(store, *pick).expect("the step is stored");
        // In a loop of their own, the reads wait for memory together.
        let slots: Vec<_> = picks.iter().map(slot).collect();
        slots.into_iter().map(|slot| self.tree.get(slot)).collect()
    }

    /// Turns the priorities of the next batch into its importance weights.
    pub(crate) fn weigh_batch(&mut self, mut priorities: Vec<f32>) -> Vec<f32> {
        let lowest = priorities.iter().copied().fold(f32::INFINITY, f32::min);
        let exponent = self.config.importance_exponent_after(self.batches) as f32;
        self.batches = self.batches.saturating_add(1);
        priorities.iter_mut().for_each(|priority| *priority = (lowest / *priority).powf(exponent));
        priorities
    }

    fn slot_of(&self, store: &Store, pick: Pick) -> Option<usize> {
        Some(slot(store, self.held.start + store.index_of(pick)? as u64))
    }

    fn fill(&mut self, store: &Store, steps: Range<u64>, priority: f32) {
        let start = slot(store, steps.start);
        let end = start + (steps.end - steps.start) as usize;
        self.tree.fill(start..end.min(store.capacity()), priority);
        self.tree.fill(0..end.saturating_sub(store.capacity()), priority);
    }

    /// The priority of each stored step, oldest first.
    fn step_priorities(&self, store: &Store) -> impl Iterator<Item = f32> {
        self.held.clone().map(|step| self.tree.get(slot(store, step)))
    }
}

fn slot(store: &Store, step: u64) -> usize {
    (step % store.capacity() as u64) as usize
}

fn stored_steps(store: &Store) -> Range<u64> {
    store.evicted_steps()..store.evicted_steps() + store.len() as u64
}

impl Selector for Per {
    fn select(&mut self, store: &Store, count: usize, rng: &mut Rng) -> Selection {
        // One draw from each of `count` equal shares of the total.
        let share = self.tree.total() / count as f64;
        let slots: Vec<usize> =
            (0..count).map(|row| self.tree.find((row as f64 + rng.uniform()) * share)).collect();
        let weights = self.weigh_batch(slots.iter().map(|slot| self.tree.get(*slot)).collect());

        let (capacity, oldest) = (store.capacity(), slot(store, self.held.start));
        let picks = slots.iter().map(|slot| store.pick((slot + capacity - oldest) % capacity));
        Selection { picks: picks.collect(), weights: Some(weights) }
    }

    fn inserted(&mut self, store: &Store) -> Result<(), BoxedError> {
        let stored = stored_steps(store);
        self.fill(store, self.held.start..stored.start, 0.0);
        self.fill(store, self.held.end..stored.end, self.highest);
        self.held = stored;
        Ok(())
    }

    fn wants_errors(&self) -> bool {
        true
    }

    fn record_errors(&mut self, store: &Store, picks: &[Pick], td_errors: &[f32]) {
        let (epsilon, exponent) = (self.config.epsilon as f32, self.config.exponent as f32);
        for (&pick, error) in picks.iter().zip(td_errors) {
            if let Some(slot) = self.slot_of(store, pick) {
                let priority = (error.abs() + epsilon).powf(exponent).min(MAX_PRIORITY);
                self.tree.fill(slot..slot + 1, priority);
                self.highest = self.highest.max(priority);
            }
        }
    }

    fn priorities(&self, store: &Store) -> Vec<f64> {
        let mean = self.tree.total() / store.len() as f64;
        let mut steps = self.step_priorities(store).map(f64::from);
        let relative = |length| steps.by_ref().take(length).sum::<f64>() / length as f64 / mean;
        store.lengths().map(relative).collect()
    }

    fn save(&mut self, store: &Store) -> Result<Vec<u8>, BoxedError> {
        let priorities = self.step_priorities(store).collect();
        let saved = Saved { priorities, highest: self.highest, batches: self.batches };
        Ok(rmp_serde::to_vec_named(&saved)?)
    }

    fn restore(&mut self, store: &Store, saved: &[u8]) -> Result<(), BoxedError> {
        let Saved { priorities, highest, batches } = saving::selector_state("PER", saved)?;
        let in_range = |priority: &f32| (f32::MIN_POSITIVE..=MAX_PRIORITY).contains(priority);
        if priorities.len() != store.len() || !priorities.iter().chain([&highest]).all(in_range) {
            return Err("PER does not have one positive, finite priority for each step".into());
        }
        (self.tree, self.held) = (SumTree::default(), stored_steps(store));
        (self.highest, self.batches) = (highest, batches);
        for (step, priority) in stored_steps(store).zip(priorities) {
            self.fill(store, step..step + 1, priority);
        }
        Ok(())
    }
}
