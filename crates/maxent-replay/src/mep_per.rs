use std::{array, ops::Range};

use maxent_core::{BoxedError, Rng};
use serde::{Deserialize, Serialize};

use crate::{
    Mep, Per, Pick, Selection, Selector, SelectorStats, Store,
    prefetch::prefetch,
    priorities::{Priorities, Ring, wrapped},
    saving,
};

/// How many steps MEP proposes for each one that is replayed.
const CANDIDATES: usize = 8;
/// Where episodes are this long on average, each draw proposes several steps that lie close together,
/// so that their priorities take one or two trips to memory.
const LONG_EPISODE: usize = 32;
const STEPS_PER_DRAW: usize = 4;
const STRIDE: usize = 3;

/// [`Mep`] and then [`Per`]: the surprising steps of rare trajectories.
///
/// MEP proposes several times as many steps as the batch needs, and the batch is drawn from those
/// by PER's priorities. A step's chance is so close to the product of its two priorities. The
/// importance weights correct for PER's part only, since MEP's bias is its purpose.
pub struct MepPer {
    mep: Mep,
    per: Priorities<Vec<f32>>,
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
        Self { mep, per: Priorities::new(per.0.config) }
    }

    fn select_with<const STEPS: usize>(
        &mut self,
        store: &Store,
        count: usize,
        rng: &mut Rng,
    ) -> Selection {
        let picks = self.mep.select(store, CANDIDATES / STEPS * count, rng).picks;
        let draws = Vec::from_iter(picks.into_iter().map(|pick| Draw::new(store, pick)));
        let ring = Ring::of(store);
        let priority = |draw: &Draw, place: usize| &self.per.slots[ring.slot(draw.index(place))];
        for draw in &draws {
            [0, STEPS - 1].into_iter().for_each(|end| prefetch(priority(draw, end)));
        }
        let of = |draw| array::from_fn::<_, STEPS, _>(|place| *priority(draw, place));
        let priorities = Vec::from_iter(draws.iter().map(of)).into_flattened();

        let chosen = evenly_spaced(&priorities, count, rng.uniform()).into_iter();
        let (picks, priorities) =
            chosen.map(|at| (draws[at / STEPS].candidate(at % STEPS), priorities[at])).unzip();
        Selection { picks, weights: Some(self.per.weigh_batch(priorities)) }
    }
}

/// A step that MEP drew, and those that follow it, round to the start of its episode.
struct Draw {
    pick: Pick,
    /// Those of its episode's steps in the store.
    indices: Range<usize>,
}

impl Draw {
    fn new(store: &Store, pick: Pick) -> Self {
        Self { pick, indices: store.indices_of(pick.episode).expect("MEP draws stored episodes") }
    }

    fn candidate(&self, place: usize) -> Pick {
        let len = self.indices.len();
        Pick { step: wrapped(self.pick.step + len.min(place * STRIDE), len), ..self.pick }
    }

    fn index(&self, place: usize) -> usize {
        self.indices.start + self.candidate(place).step
    }
}

impl Selector for MepPer {
    fn select(&mut self, store: &Store, count: usize, rng: &mut Rng) -> Selection {
        if store.len() >= LONG_EPISODE * store.episodes().len() {
            self.select_with::<STEPS_PER_DRAW>(store, count, rng)
        } else {
            self.select_with::<1>(store, count, rng)
        }
    }

    fn inserted(&mut self, store: &Store) -> Result<(), BoxedError> {
        self.per.inserted(store);
        self.mep.inserted(store)
    }

    fn wants_errors(&self) -> bool {
        true
    }

    fn record_errors(&mut self, store: &Store, picks: &[Pick], td_errors: &[f32]) {
        self.per.record_errors(store, picks, td_errors);
    }

    fn priorities(&self, store: &Store) -> Vec<f64> {
        let pairs = self.mep.priorities(store).into_iter().zip(self.per.of_episodes(store));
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
        let per = self.per.restored(store, &saved.per)?;
        self.mep.restore(store, &saved.mep)?;
        self.per = per;
        Ok(())
    }
}

/// The candidates under `count` evenly spaced points along their priorities, which repeats one as
/// seldom as can be. The first point lies at `offset` of the spacing.
fn evenly_spaced(priorities: &[f32], count: usize, offset: f64) -> Vec<usize> {
    let total = priorities.iter().copied().map(f64::from).fold(0.0, f64::algebraic_add);
    // Each candidate claims the first point from its start on, and a later one may take it over.
    // That needs no branch, which would be a toss-up.
    let (mut claims, mut start, density) = (vec![0; count + 1], -offset, count as f64 / total);
    for (candidate, &priority) in priorities.iter().enumerate() {
        claims[((start + 1.0) as i64).clamp(0, count as i64) as usize] = candidate;
        start += f64::from(priority) * density;
    }
    claims.truncate(count);
    for point in 1..count {
        claims[point] = claims[point].max(claims[point - 1]);
    }
    claims
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_point_finds_the_candidate_under_it() {
        let priorities = [1.0, 1.0, 13.0, 0.5, 0.5, 4.0];
        assert_eq!(evenly_spaced(&priorities, 4, 0.15), [0, 2, 2, 4]);
        assert_eq!(evenly_spaced(&priorities, 4, 0.3), [1, 2, 2, 5]);
        assert_eq!(evenly_spaced(&priorities, 1, 0.999), [5]);
    }
}
