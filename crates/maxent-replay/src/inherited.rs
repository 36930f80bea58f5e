//! The episodes of an earlier run, which keep trained critics from forgetting what a good policy
//! no longer shows them, such as how to fall.

use maxent_core::{Episode, Rng};

use crate::open::{Ends, Source};

/// Below this share they are dropped.
const SMALLEST_SHARE: f64 = 0.01;

#[derive(Default)]
pub struct Inherited {
    pub episodes: Vec<Episode>,
    ends: Ends,
    /// Together they count as so many new steps.
    pub worth: f64,
}

impl Inherited {
    pub fn new(episodes: Vec<Episode>, worth: f64) -> Self {
        Self { ends: Ends::of(episodes.iter().map(Episode::len)), episodes, worth }
    }

    /// Gives their share of a batch beside `new_steps`, and drops them once it is too small. It fades
    /// since they may be wrong in a changed task.
    pub fn fade(&mut self, new_steps: u64) -> f64 {
        let share = self.worth / (self.worth + new_steps.max(1) as f64);
        if share >= SMALLEST_SHARE && !self.episodes.is_empty() {
            return share;
        }
        *self = Self::default();
        0.0
    }

    /// A uniformly random step.
    pub fn draw(&self, rng: &mut Rng) -> Source<'_> {
        self.ends.source(rng.below(self.ends.total()), |index| &self.episodes[index])
    }
}
