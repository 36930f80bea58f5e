use maxent_core::{BoxedError, Rng, SettingError, require_within};
use serde::{Deserialize, Serialize};

use crate::{
    Pick, ReplayError, Selection, Selector, Store,
    priorities::{Priorities, Ring, Slots},
    sum_tree::SumTree,
};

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

    pub(crate) fn importance_exponent_after(&self, batches: u64) -> f64 {
        let progress = batches.min(self.anneal_updates) as f64 / self.anneal_updates.max(1) as f64;
        self.importance_exponent + (1.0 - self.importance_exponent) * progress
    }
}

/// Proportional prioritised experience replay (Schaul et al., 2016).
///
/// A step's priority follows its latest TD error, under whichever goal it was replayed with. New
/// steps get the highest priority seen so far. A batch's largest importance weight is 1.
pub struct Per(pub(crate) Priorities<SumTree>);

impl Per {
    /// The selector for these settings.
    pub fn new(config: PerConfig) -> Result<Self, ReplayError> {
        config.check()?;
        Ok(Self(Priorities::new(config)))
    }
}

impl Selector for Per {
    fn select(&mut self, store: &Store, count: usize, rng: &mut Rng) -> Selection {
        let (tree, ring) = (&self.0.slots, Ring::of(store));
        // One draw from each of `count` equal shares of the total.
        let share = tree.total() / count as f64;
        let slots = (0..count).map(|row| tree.find((row as f64 + rng.uniform()) * share));
        let (picks, priorities) =
            slots.map(|slot| (store.pick(ring.index(slot)), tree.values()[slot])).unzip();
        Selection { picks, weights: Some(self.0.weigh_batch(priorities)) }
    }

    fn inserted(&mut self, store: &Store) -> Result<(), BoxedError> {
        self.0.inserted(store);
        Ok(())
    }

    fn wants_errors(&self) -> bool {
        true
    }

    fn record_errors(&mut self, store: &Store, picks: &[Pick], td_errors: &[f32]) {
        self.0.record_errors(store, picks, td_errors);
    }

    fn priorities(&self, store: &Store) -> Vec<f64> {
        self.0.of_episodes(store)
    }

    fn save(&mut self, store: &Store) -> Result<Vec<u8>, BoxedError> {
        self.0.save(store)
    }

    fn restore(&mut self, store: &Store, saved: &[u8]) -> Result<(), BoxedError> {
        self.0 = self.0.restored(store, saved)?;
        Ok(())
    }
}
