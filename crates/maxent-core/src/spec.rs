use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{ActionSpace, EnvError};

/// The sizes and spaces of a task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EnvSpec {
    /// The length of [`Observation::state`], with any [mask](ActionSpace::Masked). Discrete observations are one-hot.
    pub state_dim: usize,
    /// The length of each goal; 0 for a task without goals.
    pub goal_dim: usize,
    /// What the agent may do.
    pub actions: ActionSpace,
    /// The step at which the task truncates an episode, if it does.
    pub max_steps: Option<usize>,
}

impl EnvSpec {
    /// Whether observations carry goals.
    pub fn has_goals(&self) -> bool {
        self.goal_dim > 0
    }

    /// The length of a policy's input: the state, the achieved goal, then the desired goal.
    pub fn input_dim(&self) -> usize {
        self.state_dim + 2 * self.goal_dim
    }

    /// Where the action mask lies in a state or an input; empty without one.
    pub fn mask_columns(&self) -> Range<usize> {
        self.state_dim - self.actions.mask_dim()..self.state_dim
    }

    /// Refuses sizes and spaces that do not fit together.
    pub fn check(&self) -> Result<(), EnvError> {
        let actions = &self.actions;
        let fault = if actions.dim() == 0 || actions.counts().contains(&0) {
            "the spec allows no actions; only choices can be masked, and each part needs one"
        } else if self.input_dim() == 0 {
            "nothing is observed: the spec's state_dim and goal_dim are 0"
        } else if self.state_dim < actions.mask_dim() {
            "the spec's state_dim is too small: the state must end in the action mask"
        } else {
            return Ok(());
        };
        Err(EnvError::new(fault))
    }

    /// Whether a policy for one task could act in the other; their time limits may differ.
    pub fn same_spaces(&self, other: &Self) -> bool {
        self.difference(other).is_none()
    }

    /// The first way in which the spaces have changed since they were `before`, in words.
    pub fn difference(&self, before: &Self) -> Option<String> {
        let sizes =
            [("state", self.state_dim, before.state_dim), ("goal", self.goal_dim, before.goal_dim)];
        match sizes.into_iter().find(|(_, is, was)| is != was) {
            Some((part, is, was)) => Some(format!("its {part} has {is} numbers, and had {was}")),
            None => (self.actions != before.actions)
                .then(|| format!("its actions are {}, and were {}", self.actions, before.actions)),
        }
    }

    /// Refuses an observation of the wrong size, one that holds NaN or an infinity, and one whose
    /// mask leaves nothing to do.
    pub fn check_observation(&self, observation: &Observation) -> Result<(), EnvError> {
        self.check_numbers(observation)?;
        self.check_mask(&observation.state[self.mask_columns()], true)
    }

    /// Refuses a mask of other numbers than 0 and 1 and, if the agent `must_act`, one that allows no
    /// choice in some part.
    pub fn check_mask(&self, mask: &[f32], must_act: bool) -> Result<(), EnvError> {
        if let Some(odd) = mask.iter().find(|&&allowed| allowed != 0.0 && allowed != 1.0) {
            return Err(EnvError::new(format!(
                "the action mask holds {odd}; give 1 for each allowed choice and 0 for the others"
            )));
        }
        let is_shut = |part: Range<usize>| mask.get(part).is_some_and(|part| !part.contains(&1.0));
        match self.actions.parts().position(is_shut).filter(|_| must_act) {
            Some(part) => Err(EnvError::new(format!(
                "the action mask allows no choice in part {part} of the action, while the episode \
                 goes on; allow one, such as doing nothing, or end the episode"
            ))),
            None => Ok(()),
        }
    }

    fn check_numbers(&self, observation: &Observation) -> Result<(), EnvError> {
        for (name, values, expected) in [
            ("state", &observation.state, self.state_dim),
            ("achieved goal", &observation.achieved_goal, self.goal_dim),
            ("desired goal", &observation.desired_goal, self.goal_dim),
        ] {
            if values.len() != expected {
                return Err(EnvError::new(format!(
                    "the environment gave a {name} of {} numbers, but its spec says {expected}",
                    values.len()
                )));
            }
            if let Some(index) = values.iter().position(|value| !value.is_finite()) {
                return Err(EnvError::new(format!(
                    "the environment gave {} as element {index} of its {name}",
                    values[index]
                )));
            }
        }
        Ok(())
    }

    /// Refuses a step with a bad observation or a reward that is not finite.
    pub fn check_step(&self, step: &Step) -> Result<(), EnvError> {
        if !step.reward.is_finite() {
            return Err(EnvError::new(format!("the environment gave a reward of {}", step.reward)));
        }
        self.check_numbers(&step.observation)?;
        self.check_mask(&step.observation.state[self.mask_columns()], !step.ends_episode())
    }
}

/// What the agent sees. Both goals are empty in a task without goals.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observation {
    /// Everything but the goals.
    pub state: Vec<f32>,
    /// The goal that the present state meets.
    pub achieved_goal: Vec<f32>,
    /// The goal that the task asks for.
    pub desired_goal: Vec<f32>,
}

impl Observation {
    /// An observation without goals.
    pub fn plain(state: impl Into<Vec<f32>>) -> Self {
        Self { state: state.into(), ..Self::default() }
    }

    /// An observation with goals.
    pub fn with_goals(
        state: impl Into<Vec<f32>>,
        achieved_goal: impl Into<Vec<f32>>,
        desired_goal: impl Into<Vec<f32>>,
    ) -> Self {
        Self {
            state: state.into(),
            achieved_goal: achieved_goal.into(),
            desired_goal: desired_goal.into(),
        }
    }

    /// Ends its state in the mask of [`ActionSpace::Masked`].
    pub fn with_mask(mut self, allowed: impl IntoIterator<Item = bool>) -> Self {
        self.state.extend(allowed.into_iter().map(f32::from));
        self
    }

    /// The numbers of a policy's input, in order.
    pub fn input(&self) -> impl Iterator<Item = f32> {
        self.state.iter().chain(&self.achieved_goal).chain(&self.desired_goal).copied()
    }
}

/// What followed an action.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Step {
    /// The observation after the action, also when the episode has ended.
    pub observation: Observation,
    /// The reward for the action.
    pub reward: f32,
    /// The task has ended, and nothing more can be earned.
    pub terminated: bool,
    /// The episode was cut short, as by a time limit; the task itself would have gone on.
    pub truncated: bool,
    /// Whether the task is solved now, if it has such a notion.
    pub success: Option<bool>,
    /// Whatever else the [goal rule](crate::GoalRule) needs to judge this step, in the task's own
    /// encoding.
    pub info: Vec<u8>,
}

impl Step {
    /// Whether the episode is over, for either reason.
    pub fn ends_episode(&self) -> bool {
        self.terminated || self.truncated
    }
}
