//! Recorded episodes, which pass the checks of real ones on their way into replay.

use maxent_core::{Demonstration, Episode, require};

use super::Experience;
use crate::TrainError;

impl Experience {
    pub fn add_demonstrations(&mut self, recorded: Vec<Demonstration>) -> Result<(), TrainError> {
        let (steps, capacity) =
            (recorded.iter().map(|one| one.steps.len()).sum(), self.config.capacity);
        require(
            capacity >= steps,
            "capacity",
            capacity,
            format_args!("at least the {steps} demonstrated steps"),
        )?;
        let take = |(index, demonstration)| {
            self.take_in(demonstration).map_err(|cause| {
                TrainError::Mismatch(format!(
                    "demonstration {index} does not suit the task: {cause}"
                ))
            })
        };
        let episodes = recorded.into_iter().enumerate().map(take).collect::<Result<_, _>>()?;
        Ok(self.replay.set_demonstrations(episodes, self.config.demo_weight)?)
    }

    fn take_in(&mut self, demonstration: Demonstration) -> Result<Episode, TrainError> {
        let mut episode = demonstration.to_episode(&self.spec)?;
        if self.config.her.relabels()
            && let Some(rule) = self.envs[0].goal_rule()
        {
            let successes =
                Vec::from_iter(demonstration.steps.iter().map(|(_, step)| step.success));
            self.replay.audit(&mut episode, 0, &successes, rule)?;
        }
        if self.config.normalize {
            self.tally.normalizer.observe(&episode);
        }
        Ok(episode)
    }
}
