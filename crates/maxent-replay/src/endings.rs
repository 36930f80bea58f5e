use maxent_core::{Ending, Episode};
use serde::{Deserialize, Serialize};

/// Learns from real steps which rewards end an episode, for a goal rule that cannot say.
///
/// Without it, a relabelled success would seem to go on earning while a real one ends, and a policy
/// would learn to hover beside its goal.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Endings {
    /// The least that a step earned which ended its episode by reaching the goal.
    least_at_goal: Option<f32>,
    /// The most that a step earned which did not terminate.
    most_going_on: Option<f32>,
}

impl Endings {
    pub fn observe(&mut self, episode: &Episode) {
        let last = episode.len() - 1;
        let going_on = if episode.ending() == Ending::Truncated { last + 1 } else { last };
        let rewards = (0..going_on).map(|t| episode.reward(t));
        self.most_going_on = rewards.chain(self.most_going_on).reduce(f32::max);
        if episode.ending() == Ending::GoalTerminated {
            let reward = episode.reward(last);
            self.least_at_goal = Some(self.least_at_goal.map_or(reward, |least| least.min(reward)));
        }
    }

    /// The reward from which every real step has ended its episode, if successes stand apart so.
    pub fn threshold(&self) -> Option<f32> {
        self.least_at_goal.filter(|&least| self.most_going_on.is_none_or(|most| most < least))
    }

    pub fn ends_at(&self, reward: f32) -> bool {
        self.threshold().is_some_and(|least| reward >= least)
    }
}

#[cfg(test)]
mod tests {
    use maxent_core::{Observation, Step};

    use super::*;

    fn observe(endings: &mut Endings, rewards: &[f32], succeeds: bool) {
        let observation = Observation::with_goals([], [0.0], [0.0]);
        let mut episode = Episode::start(&observation, 1);
        for (t, &reward) in rewards.iter().enumerate() {
            let (observation, terminated) =
                (observation.clone(), succeeds && t + 1 == rewards.len());
            let success = Some(terminated);
            episode.push(
                &[0.0],
                &Step { observation, reward, terminated, success, ..Step::default() },
            );
        }
        endings.observe(&episode);
    }

    #[test]
    fn a_reward_ends_episodes_only_while_real_steps_bear_that_out() {
        let mut endings = Endings::default();
        observe(&mut endings, &[0.0, 0.0], false);
        assert!(!endings.ends_at(1.0));
        observe(&mut endings, &[0.0, 1.0], true);
        assert!(endings.ends_at(1.0) && !endings.ends_at(0.5));
        observe(&mut endings, &[1.0, 0.0], false);
        assert!(!endings.ends_at(1.0));
    }
}
