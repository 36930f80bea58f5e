//! Holding a goal rule against the steps that the task really gave.

mod contrast;
mod early;
mod endings;
mod finding;

use contrast::Contrast;
use early::EarlyStep;
pub use endings::Endings;
use endings::RealStep;
pub use finding::AuditError;
use finding::Payment;
pub(crate) use finding::is_close;
use serde::{Deserialize, Serialize};

use crate::{Ending, Episode, GoalRule, judge_checked};

/// The share of the usual shortfall below which a difference in reward does not matter.
const TRIFLE: f64 = 0.05;

/// Compares a [`GoalRule`] with real steps, so that relabelled steps are right or the run stops.
///
/// What a step paid beyond the rule is noted in its episode as an
/// [extra reward](Episode::extra_reward), which relabelling keeps, and so is an ending that no goal
/// explains. A rule is refused if it ignores the goal that it is given, if its answers change with
/// the task's live state, or if the extra rewards depend on the goal.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct GoalAudit {
    /// What the steps have shown about the ends of episodes.
    pub endings: Endings,
    steps: u64,
    total_shortfall: f64,
    /// Whether any step has changed the achieved goal.
    #[serde(default)]
    has_moved: bool,
    early: Vec<EarlyStep>,
    /// The first step, and what the rule then paid for the goal that it achieved. Each review asks
    /// again, since the state that a rule reads may change only once the policy gets somewhere.
    probe: Option<(EarlyStep, f32)>,
    /// By where the rule, and by where the task, says that the goal is met.
    contrasts: [Contrast; 2],
}

impl GoalAudit {
    /// The rule's own faults are looked for once this many steps have been reviewed.
    pub const EARLY_STEPS: usize = 1000;

    /// Reviews the steps of `episode` from step `from` on, which is where the last review stopped.
    /// `successes` has the [`Step::success`](crate::Step::success) of each, as far as it is known.
    pub fn review(
        &mut self,
        episode: &mut Episode,
        from: usize,
        successes: &[Option<bool>],
        rule: &mut dyn GoalRule,
    ) -> Result<(), AuditError> {
        if let Some(state) = rule.live_state() {
            return Err(AuditError::Unsound(format!(
                "reads {state}, which `step` changes, and to that extent ignores the goal that it \
                 is given. Compute the reward from the two goals and the step's info alone"
            )));
        }
        // Where the goal moves, a task may judge by the old one or by the new.
        let goal_times = |episode: &Episode, t: usize| {
            t..t + 1 + usize::from(episode.desired_goal(t) != episode.desired_goal(t + 1))
        };
        let mut queries = Vec::new();
        for t in from..episode.len() {
            queries.push(episode.query(t, episode.achieved_goal(t + 1)));
            queries.extend(
                goal_times(episode, t).map(|at| episode.query(t, episode.desired_goal(at))),
            );
        }
        queries.extend(self.probe.iter().map(|(step, _)| step.query(&step.achieved)));
        let mut outcomes = judge_checked(rule, &queries)?.into_iter();

        let mut reviewed = Vec::new();
        for t in from..episode.len() {
            let counted = "there is an outcome for each query";
            let (best, by_step) = (outcomes.next().expect(counted).reward, episode.reward(t));
            let miss = |reward: f32| (reward - by_step).abs();
            let (goal_time, outcome) = (goal_times(episode, t).zip(&mut outcomes))
                .min_by(|left, right| miss(left.1.reward).total_cmp(&miss(right.1.reward)))
                .expect(counted);
            let (payment, shortfall) =
                (Payment { by_step, by_rule: outcome.reward }, best - outcome.reward);
            episode.note_audit(t, payment.extra(), best);

            let ending = if t + 1 == episode.len() { episode.ending() } else { Ending::Truncated };
            let reported = successes.get(t - from).copied().flatten();
            let success = reported.or((ending == Ending::GoalTerminated).then_some(true));
            let (terminated, rule_terminated) = (ending != Ending::Truncated, outcome.terminated);
            let ending =
                self.endings.observe(RealStep { shortfall, success, terminated, rule_terminated });
            if terminated {
                episode.set_ending(ending);
            }

            reviewed.push((payment, [shortfall <= 0.0, success == Some(true)]));
            if self.steps < Self::EARLY_STEPS as u64 {
                let query = episode.query(t, episode.desired_goal(goal_time));
                self.early.push(EarlyStep {
                    achieved_before: episode.achieved_goal(t).into(),
                    achieved: query.achieved_goal.into(),
                    goal: query.desired_goal.into(),
                    info: query.info.into(),
                    payment,
                });
                self.probe.get_or_insert_with(|| (self.early[0].clone(), best));
            }
            self.has_moved |= episode.achieved_goal(t) != episode.achieved_goal(t + 1);
            self.steps = self.steps.saturating_add(1);
            self.total_shortfall += f64::from(shortfall.abs());
        }
        for (index, contrast) in self.contrasts.iter_mut().enumerate() {
            contrast.observe(reviewed.iter().map(|(payment, at_goal)| (*payment, at_goal[index])));
        }
        self.test(outcomes.next().map(|probed| probed.reward), rule).map_err(|error| match error {
            AuditError::Unsound(fault) if !self.has_moved => AuditError::Unsound(format!(
                "gets an achieved goal that no step has changed, so `step` probably forgets to \
                 update it. As it is, the rule {fault}"
            )),
            other => other,
        })
    }

    fn test(&mut self, probed: Option<f32>, rule: &mut dyn GoalRule) -> Result<(), AuditError> {
        // Until then, a rule that ignores its goal would be blamed for something else.
        if self.steps < Self::EARLY_STEPS as u64 {
            return Ok(());
        }
        let trifle = (TRIFLE * self.total_shortfall / self.steps as f64) as f32;
        if !self.early.is_empty() {
            early::test(&self.early, trifle, rule)?;
            self.early = Vec::new();
        }
        if let Some(((step, first), later)) = self.probe.as_ref().zip(probed)
            && !is_close(*first, later)
        {
            return Err(AuditError::reads_live_state(
                &step.achieved,
                &step.achieved,
                *first,
                later,
            ));
        }
        self.contrasts.iter().try_for_each(|contrast| contrast.test(trifle))
    }
}
