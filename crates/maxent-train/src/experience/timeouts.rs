//! Finding a time limit that a task reports as a termination.
//!
//! Gym's `done` stood for both, and many tasks still pass it on as `terminated`. If nothing that is
//! observed tells the time, a critic then sees values drop to 0 at random, and never settles.

use maxent_core::{Ending, Episode};
use maxent_replay::Replay;
use serde::{Deserialize, Serialize};

/// How many episodes must terminate at one step, with none longer.
const EPISODES: usize = 8;
const FEWEST_STEPS: usize = 10;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Timeouts {
    /// The steps of the longest episode, and how many of that length have terminated.
    longest: usize,
    terminated: usize,
    /// Whether that is a time limit which observations do not show, once it has been decided.
    is_hidden: Option<bool>,
}

impl Timeouts {
    /// Takes note of an episode's end. True if it is to count as truncated.
    pub fn observe(&mut self, steps: usize, terminated: bool) -> bool {
        if steps > self.longest {
            *self = Self { longest: steps, ..Self::default() };
        }
        if steps == self.longest && terminated {
            self.terminated += 1;
        } else if steps == self.longest {
            self.is_hidden = Some(false);
        }
        self.hidden_limit() == Some(steps)
    }

    pub fn hidden_limit(&self) -> Option<usize> {
        (self.is_hidden == Some(true)).then_some(self.longest)
    }

    /// Decides once enough episodes are stored, and then mends those too.
    pub fn decide(&mut self, replay: &mut Replay) {
        if self.is_hidden.is_some() || self.terminated < EPISODES || self.longest < FEWEST_STEPS {
            return;
        }
        let timed_out = |episode: &&Episode| {
            episode.len() == self.longest && episode.ending() != Ending::Truncated
        };
        let episodes: Vec<_> = replay.episodes().rev().filter(timed_out).take(EPISODES).collect();
        let is_hidden = episodes.len() == EPISODES && !end_shows(&episodes, self.longest);
        if is_hidden {
            replay.mark_truncated(self.longest);
        }
        self.is_hidden = Some(is_hidden);
    }
}

/// Whether the last observations of these episodes, of `steps` steps each, differ from the earlier
/// ones. If so, the task may really end there, as with a clock, a fall or a list that runs out.
fn end_shows(episodes: &[&Episode], steps: usize) -> bool {
    let seen = |episode: usize, t: usize| episodes[episode].state_and_achieved_goal(t);
    let earlier = || (0..steps).flat_map(|t| (0..episodes.len()).map(move |episode| (episode, t)));
    let mostly = |holds: &dyn Fn(usize) -> bool| {
        2 * (0..episodes.len()).filter(|&episode| holds(episode)).count() > episodes.len()
    };

    let mut ranges = vec![[f32::INFINITY, f32::NEG_INFINITY]; seen(0, 0).len()];
    for (episode, t) in earlier() {
        for ([low, high], value) in ranges.iter_mut().zip(seen(episode, t)) {
            (*low, *high) = (low.min(*value), high.max(*value));
        }
    }
    let leaves_its_range = |(index, &[low, high]): (usize, &[f32; 2])| {
        mostly(&|episode| !(low..=high).contains(&seen(episode, steps)[index]))
    };
    let distance = |one: &[f32], other: &[f32]| -> f32 {
        let gaps = one.iter().zip(other).zip(&ranges).filter(|(_, [low, high])| low < high);
        gaps.map(|((one, other), [low, high])| ((one - other) / (high - low)).powi(2)).sum()
    };
    let resembles_late_steps = |own: usize| {
        let others = earlier().filter(|&(episode, _)| episode != own);
        let distances =
            others.map(|(episode, t)| (distance(seen(own, steps), seen(episode, t)), t));
        distances
            .min_by(|left, right| left.0.total_cmp(&right.0))
            .is_some_and(|(_, t)| 5 * t >= 4 * steps)
    };
    ranges.iter().enumerate().any(leaves_its_range) || mostly(&resembles_late_steps)
}
