//! What the tasks have in common: time limits, reading actions and sparse rewards.

use maxent_core::{
    Action, ActionSpace, EnvError, EnvSpec, GoalOutcome, GoalQuery, GoalRule, Observation, Step,
};

/// Counts an episode's steps up to a limit, which is `LIMIT` unless it is set.
#[derive(Clone, Copy, Debug)]
pub struct Clock<const LIMIT: usize> {
    steps: usize,
    limit: usize,
}

impl<const LIMIT: usize> Default for Clock<LIMIT> {
    fn default() -> Self {
        Self { steps: 0, limit: LIMIT }
    }
}

impl<const LIMIT: usize> Clock<LIMIT> {
    /// Counts a step, and tells whether time is up.
    pub fn tick(&mut self) -> bool {
        self.steps += 1;
        self.steps >= self.limit
    }

    /// The clock for the next episode.
    pub fn restarted(self) -> Self {
        Self { steps: 0, ..self }
    }

    /// Serves as [`Env::set_time_limit`](maxent_core::Env::set_time_limit).
    pub fn set_limit(&mut self, steps: usize) -> Result<bool, EnvError> {
        self.limit = steps;
        Ok(true)
    }

    /// The spec of a task with this time limit.
    pub fn spec(self, state_dim: usize, goal_dim: usize, actions: ActionSpace) -> EnvSpec {
        EnvSpec { state_dim, goal_dim, actions, max_steps: Some(self.limit) }
    }
}

/// The `N` values of a continuous action, all finite.
pub fn finite_values<const N: usize>(action: Action<'_>) -> Result<[f64; N], EnvError> {
    let values = action.continuous(N)?;
    if !values.iter().all(|value| value.is_finite()) {
        return Err(EnvError::new(format!("expected a finite action, got {values:?}")));
    }
    Ok(std::array::from_fn(|index| values[index].into()))
}

/// Pays 0 within `tolerance` of the goal and −1 elsewhere.
#[derive(Clone, Copy, Debug)]
pub struct SparseReward {
    pub tolerance: f32,
    pub ends_on_success: bool,
}

impl SparseReward {
    /// The step that led to `observation`. It is judged on the very numbers that replay stores.
    pub fn step(self, observation: Observation, truncated: bool) -> Step {
        let success = self.is_met(&observation.achieved_goal, &observation.desired_goal);
        let GoalOutcome { reward, terminated } = self.outcome(success);
        Step { observation, reward, terminated, truncated, success: Some(success), info: vec![] }
    }

    fn is_met(self, achieved: &[f32], desired: &[f32]) -> bool {
        let squared: f32 = achieved.iter().zip(desired).map(|(a, d)| (a - d) * (a - d)).sum();
        squared <= self.tolerance * self.tolerance
    }

    fn outcome(self, success: bool) -> GoalOutcome {
        let reward = if success { 0.0 } else { -1.0 };
        GoalOutcome { reward, terminated: success && self.ends_on_success }
    }
}

impl GoalRule for SparseReward {
    fn judge(&mut self, query: GoalQuery<'_>) -> Result<GoalOutcome, EnvError> {
        Ok(self.outcome(self.is_met(query.achieved_goal, query.desired_goal)))
    }
}
