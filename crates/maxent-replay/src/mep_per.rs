use maxent_core::{BoxedError, Rng};
use serde::{Deserialize, Serialize};

use crate::{Mep, Per, Pick, Selection, Selector, SelectorStats, Store, saving};

/// How many steps MEP proposes for each one that is replayed.
const CANDIDATES: usize = 8;

/// [`Mep`] and then [`Per`]: the surprising steps of rare trajectories.
///
/// MEP proposes several times as many steps as the batch needs, and the batch is drawn from those
/// by PER's priorities. A step's chance is so close to the product of its two priorities. The
/// importance weights correct for PER's part only, since MEP's bias is its purpose.
pub struct MepPer {
    mep: Mep,
    per: Per,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    #[serde(with = "serde_bytes")]
    mep: Vec<u8>,
    #[serde(with = "serde_bytes")]
    per: Vec<u8>,
}

impl MepPer {
    /// Joins two selectors that have not been used.
    pub fn new(mep: Mep, per: Per) -> Self {
        Self { mep, per }
    }
}

impl Selector for MepPer {
    fn select(&mut self, store: &Store, count: usize, rng: &mut Rng) -> Selection {
        let candidates = self.mep.select(store, CANDIDATES * count, rng).picks;
        let priorities = self.per.priorities_of(store, &candidates);

        // Evenly spaced points along the priorities repeat a candidate as seldom as can be.
        let spacing = priorities.iter().copied().map(f64::from).sum::<f64>() / count as f64;
        let (offset, mut index, mut passed) = (rng.uniform(), 0, f64::from(priorities[0]));
        let (picks, picked_priorities) = (0..count)
            .map(|row| {
                while passed < (row as f64 + offset) * spacing && index + 1 < candidates.len() {
                    index += 1;
                    passed += f64::from(priorities[index]);
                }
                (candidates[index], priorities[index])
            })
            .unzip();
        Selection { picks, weights: Some(self.per.weigh_batch(picked_priorities)) }
    }

    fn inserted(&mut self, store: &Store) -> Result<(), BoxedError> {
        self.per.inserted(store)?;
        self.mep.inserted(store)
    }

    fn wants_errors(&self) -> bool {
        true
    }

    fn record_errors(&mut self, store: &Store, picks: &[Pick], td_errors: &[f32]) {
        self.per.record_errors(store, picks, td_errors);
    }

    fn priorities(&self, store: &Store) -> Vec<f64> {
        let pairs = self.mep.priorities(store).into_iter().zip(self.per.priorities(store));
        let products: Vec<_> = pairs.map(|(mep, per)| mep * per).collect();
        let steps = products.iter().zip(store.lengths());
        let total: f64 = steps.map(|(product, length)| product * length as f64).sum();
        products.into_iter().map(|product| product * store.len() as f64 / total).collect()
    }

    fn stats(&self) -> SelectorStats {
        self.mep.stats()
    }

    fn save(&mut self, store: &Store) -> Result<Vec<u8>, BoxedError> {
        let saved = Saved { mep: self.mep.save(store)?, per: self.per.save(store)? };
        Ok(rmp_serde::to_vec_named(&saved)?)
    }

    fn restore(&mut self, store: &Store, saved: &[u8]) -> Result<(), BoxedError> {
        let saved: Saved = saving::selector_state("MEP with PER", saved)?;
        // Aside, so that nothing has changed if MEP's part then fails.
        let mut per = self.per.emptied();
        per.restore(store, &saved.per)?;
        self.mep.restore(store, &saved.mep)?;
        self.per = per;
        Ok(())
    }
}
