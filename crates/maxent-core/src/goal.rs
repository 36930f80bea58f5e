use crate::EnvError;

/// Judges a step against any goal, which is what hindsight relabelling needs.
///
/// For the goal that was really asked for, it must agree with the [`Step`](crate::Step).
pub trait GoalRule {
    /// The outcome of one step.
    fn judge(&mut self, query: GoalQuery<'_>) -> Result<GoalOutcome, EnvError>;

    /// The outcomes of many steps, in order. Override it where one call is cheaper than many.
    fn judge_all(&mut self, queries: &[GoalQuery<'_>]) -> Result<Vec<GoalOutcome>, EnvError> {
        queries.iter().map(|query| self.judge(*query)).collect()
    }

    /// Whether [`GoalOutcome::terminated`] is complete. If not, replay also ends a relabelled step
    /// at a reward that has ended every real episode in which it was earned.
    fn knows_terminations(&self) -> bool {
        true
    }
}

/// A step and the goal to judge it against, in the task's own units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GoalQuery<'a> {
    /// The goal achieved after the step.
    pub achieved_goal: &'a [f32],
    /// The goal to judge against.
    pub desired_goal: &'a [f32],
    /// The step's [`info`](crate::Step::info).
    pub info: &'a [u8],
}

/// What a step would have brought under some goal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GoalOutcome {
    /// The reward.
    pub reward: f32,
    /// Whether this goal would have ended the episode. Always false in a fixed-horizon task.
    pub terminated: bool,
}
