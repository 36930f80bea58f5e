//! The course of an episode that pursues a goal from the [frontier](super::frontier).

use maxent_core::{EnvError, Rng, Stream};

use super::{
    Experience,
    frontier::{Frontier, has_arrived},
    piece_steps,
};
use crate::Config;

/// An episode has time for about as many random moves.
const MOVES: usize = 25;
/// Each look costs a call to the task.
const MOST_STEPS_PER_LOOK: usize = 8;

/// The steps for which a random action is held. Where episodes are long, a step changes little.
fn steps_per_move(config: &Config) -> usize {
    (config.time_limit.min(piece_steps(config)) / MOVES).max(1)
}

/// The chance that a random action is repeated, once the goal has been reached.
pub fn persistence(config: &Config) -> f64 {
    1.0 - (steps_per_move(config) as f64).recip()
}

impl Experience {
    /// Gives a lane a goal at the start of an episode or a piece, and later sees whether it is there.
    pub(super) fn pursue(&mut self, index: usize) -> Result<(), EnvError> {
        let (config, tally, lane) = (&self.config, &mut self.tally, &mut self.lanes[index]);
        let (episode, every) = (&mut lane.episode, steps_per_move(config).min(MOST_STEPS_PER_LOOK));
        if episode.is_empty() {
            let chooses = config.exploration.choose_goals
                && config.her.relabels()
                && tally.steps >= config.warmup_steps;
            let start = || Frontier::new(Rng::stream(config.seed, Stream::Goals, 0));
            let frontier = chooses.then(|| tally.frontier.get_or_insert_with(start));
            let (task_goal, store) = (episode.desired_goal(0), self.replay.store());
            let goal = frontier.and_then(|frontier| frontier.choose(task_goal, store, tally.steps));
            episode.set_pursued_goal(goal);
        } else if !lane.has_arrived
            && episode.len().is_multiple_of(every)
            && let Some((goal, rule)) = episode.pursued_goal().zip(self.envs[0].goal_rule())
        {
            lane.has_arrived = has_arrived(episode, every, goal, rule)?;
        }
        Ok(())
    }

    pub(super) fn end_pursuit(&mut self, index: usize) {
        let lane = &mut self.lanes[index];
        let has_arrived = std::mem::take(&mut lane.has_arrived);
        if let Some((frontier, _)) = self.tally.frontier.as_mut().zip(lane.episode.pursued_goal()) {
            frontier.note(has_arrived);
        }
    }
}
