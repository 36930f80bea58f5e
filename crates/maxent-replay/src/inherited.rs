//! The episodes of an earlier run, which keep trained critics from forgetting what a good policy
//! no longer shows them, such as how to fall.

use maxent_core::{Episode, Rng};

use crate::{OpenEpisode, Pick, open::Source};

/// Below this share they are dropped.
const SMALLEST_SHARE: f64 = 0.01;

#[derive(Default)]
pub struct Inherited {
    pub episodes: Vec<Episode>,
    /// The steps up to the end of each.
    ends: Vec<usize>,
    /// Together they count as so many new steps.
    pub worth: f64,
}

impl Inherited {
    pub fn new(episodes: Vec<Episode>, worth: f64) -> Self {
        let ends = episodes.iter().scan(0, |end, episode| {
            *end += episode.len();
            Some(*end)
        });
        Self { ends: ends.collect(), episodes, worth }
    }

    /// Their share of a batch beside `new_steps`. They may be wrong in a changed task, so it fades.
    pub fn share(&mut self, new_steps: u64) -> f64 {
        let share = self.worth / (self.worth + new_steps.max(1) as f64);
        if share >= SMALLEST_SHARE && !self.episodes.is_empty() {
            return share;
        }
        *self = Self::default();
        0.0
    }

    /// A uniformly random step. Like an open one, it is not the selector's to rank.
    pub fn draw(&self, rng: &mut Rng) -> Source<'_> {
        let at = rng.below(self.ends[self.ends.len() - 1]);
        let index = self.ends.partition_point(|&end| end <= at);
        let (episode, steps) = (&self.episodes[index], self.episodes[index].len());
        Source {
            pick: Pick { episode: OpenEpisode::ID, step: at + steps - self.ends[index] },
            episode,
            steps,
        }
    }
}
