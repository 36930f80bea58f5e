//! Episodes that this run did not play. No selector ranks them.

use maxent_core::{Episode, Rng};

use crate::open::{Ends, Source};

/// Below this share, inherited episodes are dropped.
const SMALLEST_INHERITED_SHARE: f64 = 0.01;

#[derive(Default)]
pub struct OtherSources {
    /// Those of an earlier run, which keep trained critics from forgetting what a good policy no
    /// longer shows them, such as how to fall.
    pub inherited: Pool,
    pub demonstrated: Pool,
}

impl OtherSources {
    /// How many of `size` samples are inherited, and how many demonstrated, after `new_steps`.
    /// At most half of those that are not inherited are demonstrated.
    ///
    /// Both shares fade: inherited steps may be wrong in a changed task, and demonstrations poor.
    pub fn counts(&mut self, size: usize, new_steps: u64) -> [usize; 2] {
        if self.inherited.share(new_steps) < SMALLEST_INHERITED_SHARE {
            self.inherited = Pool::default();
        }
        let inherited = (self.inherited.share(new_steps) * size as f64) as usize;
        let share = self.demonstrated.share(new_steps);
        let rest = size - inherited;
        [inherited, ((share * rest as f64).ceil() as usize).min(rest / 2)]
    }

    /// In the order of [`counts`](Self::counts).
    pub fn pools(&self) -> [&Pool; 2] {
        [&self.inherited, &self.demonstrated]
    }
}

#[derive(Default)]
pub struct Pool {
    pub episodes: Vec<Episode>,
    ends: Ends,
    /// Together they count as so many new steps.
    pub worth: f64,
}

impl Pool {
    pub fn new(episodes: Vec<Episode>, worth: f64) -> Self {
        Self { ends: Ends::of(episodes.iter().map(Episode::len)), episodes, worth }
    }

    fn share(&self, new_steps: u64) -> f64 {
        let worth = if self.episodes.is_empty() { 0.0 } else { self.worth };
        worth / (worth + new_steps.max(1) as f64)
    }

    /// A uniformly random step.
    pub fn draw(&self, rng: &mut Rng) -> Source<'_> {
        self.ends.source(rng.below(self.ends.total()), |index| &self.episodes[index])
    }
}
