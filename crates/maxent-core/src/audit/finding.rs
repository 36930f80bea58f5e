//! What an audit can find wrong, and the payments that show it.

use serde::{Deserialize, Serialize};

use crate::EnvError;

/// Why an audit stopped.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum AuditError {
    /// The rule gave no usable answer.
    #[error("the task's goal rule failed: {0}")]
    Failed(#[from] EnvError),
    /// Relabelling by the rule would teach another task.
    #[error("the task's goal rule (`compute_reward`) {0}; or train with `--her none`")]
    Unsound(String),
}

impl AuditError {
    pub(super) fn reads_live_state(achieved: &[f32], goal: &[f32], first: f32, later: f32) -> Self {
        Self::Unsound(format!(
            "reads the task's live state, and to that extent ignores the goal that it is given: it \
             paid {first} for the achieved goal {achieved:?} and the desired goal {goal:?}, and later \
             {later} for the same. Compute the reward from the two goals and the step's info alone"
        ))
    }

    pub(super) fn depends_on_the_goal(one: &Payment, other: &Payment) -> Self {
        Self::Unsound(format!(
            "differs from the real rewards by an amount that depends on the goal: a step paid {} \
             where the rule pays {}, and another paid {} where it pays {}. Give the rule the same \
             scale, bonus or shaping as `step`; a wrapper that changes rewards or goals must \
             override it too",
            one.by_step, one.by_rule, other.by_step, other.by_rule
        ))
    }
}

/// What one step earned for its real goal.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Payment {
    pub by_step: f32,
    pub by_rule: f32,
}

impl Payment {
    pub(super) fn extra(&self) -> f32 {
        if is_close(self.by_step, self.by_rule) { 0.0 } else { self.by_step - self.by_rule }
    }
}

/// A task may compute in 64 bits, while its rule sees goals rounded to 32.
pub(crate) fn is_close(one: f32, other: f32) -> bool {
    (one - other).abs() <= 1e-4 * one.abs().min(other.abs()).max(1.0)
}
