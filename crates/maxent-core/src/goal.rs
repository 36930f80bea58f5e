use crate::EnvError;

/// The refusal of a task that has goals and no rule.
pub const NO_GOAL_RULE: &str = "the task has goals but no goal rule, which hindsight replay needs \
    to judge steps against other goals. Give it `compute_reward(achieved_goal, desired_goal, info)` \
    in Python or `Env::goal_rule` in Rust, or train with `--her none`";

/// Judges a step against any goal, which is what hindsight relabelling needs.
///
/// It must give all of a [`Step`](crate::Step)'s reward that depends on the goal. What the step
/// pays beyond that, a [`GoalAudit`](crate::GoalAudit) carries over to every other goal.
pub trait GoalRule {
    /// The outcome of one step.
    fn judge(&mut self, query: GoalQuery<'_>) -> Result<GoalOutcome, EnvError>;

    /// The outcomes of many steps, in order. Override it where one call is cheaper than many.
    fn judge_all(&mut self, queries: &[GoalQuery<'_>]) -> Result<Vec<GoalOutcome>, EnvError> {
        queries.iter().map(|query| self.judge(*query)).collect()
    }

    /// Whether [`GoalOutcome::terminated`] is complete. If not, replay also ends a relabelled step
    /// that meets its goal, unless real steps go on there; see [`Endings`](crate::Endings).
    fn knows_terminations(&self) -> bool {
        true
    }

    /// A part of the task's live state that the rule is known to read, which an audit refuses.
    fn live_state(&self) -> Option<String> {
        None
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

/// [`GoalRule::judge_all`], with an error unless there is one finite outcome for each query.
pub fn judge_checked(
    rule: &mut dyn GoalRule,
    queries: &[GoalQuery<'_>],
) -> Result<Vec<GoalOutcome>, EnvError> {
    if queries.is_empty() {
        return Ok(Vec::new());
    }
    let outcomes = rule.judge_all(queries)?;
    if outcomes.len() != queries.len() {
        let (given, asked) = (outcomes.len(), queries.len());
        return Err(EnvError::new(format!("it gave {given} outcomes for {asked} steps")));
    }
    match outcomes.iter().zip(queries).find(|(outcome, _)| !outcome.reward.is_finite()) {
        Some((outcome, query)) => Err(EnvError::new(format!(
            "it gave a reward of {} for the achieved goal {:?} and the desired goal {:?}",
            outcome.reward, query.achieved_goal, query.desired_goal
        ))),
        None => Ok(outcomes),
    }
}
