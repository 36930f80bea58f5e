use serde::{Deserialize, Serialize};

use crate::{ActionSpace, EnvError};

/// The sizes and spaces of a task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EnvSpec {
    /// The length of [`Observation::state`]. Discrete observations are one-hot.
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

    /// Refuses an observation of the wrong size, or one that holds NaN or an infinity.
    pub fn check_observation(&self, observation: &Observation) -> Result<(), EnvError> {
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
        self.check_observation(&step.observation)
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
