//! The tests of a goal rule that need a run's first steps, whose actions know nothing of the goal.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::finding::{AuditError, Payment, is_close};
use crate::{GoalQuery, GoalRule, Ranking, judge_checked};

const FEWEST_STEPS: usize = 100;
/// Shares of the variance in the ranks of the extra rewards. Among n goals, chance alone may explain
/// up to `BY_CHANCE` / n.
const BY_CHANCE: f64 = 8.0;
const MOSTLY_EXPLAINED: f64 = 0.65;
const FULLY_EXPLAINED: f64 = 0.999;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct EarlyStep {
    pub achieved_before: Vec<f32>,
    pub achieved: Vec<f32>,
    pub goal: Vec<f32>,
    #[serde(with = "serde_bytes")]
    pub info: Vec<u8>,
    pub payment: Payment,
}

impl EarlyStep {
    pub fn query<'a>(&'a self, desired_goal: &'a [f32]) -> GoalQuery<'a> {
        GoalQuery { achieved_goal: &self.achieved, desired_goal, info: &self.info }
    }
}

/// Judges `steps` again, now that the task has moved on. `trifle` is a reward too small to matter.
pub(super) fn test(
    steps: &[EarlyStep],
    trifle: f32,
    rule: &mut dyn GoalRule,
) -> Result<(), AuditError> {
    let own_goals: Vec<&[f32]> = steps.iter().map(|step| &*step.goal).collect();
    let mut other_goals = own_goals.clone();
    other_goals.rotate_left(steps.len() / 2);
    let achieved_goals: Vec<&[f32]> = steps.iter().map(|step| &*step.achieved).collect();
    let mut rewards_for = |goals: &[&[f32]]| -> Result<Vec<f32>, AuditError> {
        let queries = steps.iter().zip(goals).map(|(step, goal)| step.query(goal));
        let outcomes = judge_checked(rule, &queries.collect::<Vec<_>>())?;
        Ok(outcomes.into_iter().map(|outcome| outcome.reward).collect())
    };
    let (own, other) = (rewards_for(&own_goals)?, rewards_for(&other_goals)?);
    let best = rewards_for(&achieved_goals)?;

    if own == other
        && own == best
        && let Some(index) = steps.iter().position(|step| step.achieved != step.goal)
    {
        let EarlyStep { achieved, goal, payment, .. } = &steps[index];
        return Err(AuditError::Unsound(format!(
            "ignores the goal that it is given: in {} steps it never paid differently for another \
             goal. At {achieved:?} the step paid {}, and the rule pays {} both for the goal \
             {goal:?} and for that very place. Compute the reward from the goals that are passed \
             in, in the units of the observation, and not from the task's own",
            steps.len(),
            payment.by_step,
            own[index]
        )));
    }

    let has_changed = |(step, now): &(&EarlyStep, &f32)| !is_close(step.payment.by_rule, **now);
    // A tolerance that a curriculum tightens changes a few.
    if let Some((step, now)) = steps.iter().zip(&own).filter(has_changed).nth(steps.len() / 100) {
        return Err(AuditError::reads_live_state(
            &step.achieved,
            &step.goal,
            step.payment.by_rule,
            *now,
        ));
    }

    // The jump of a sparse rule at the goal would hide a dense reward that falls all the way there.
    let all = Vec::from_iter(0..steps.len());
    let away = all.iter().copied().filter(|&row| own[row] < best[row]).collect();
    let judged = [(&*own_goals, &*own), (&*other_goals, &*other)];
    let mut by_extra: Vec<&Payment> = steps.iter().map(|step| &step.payment).collect();
    by_extra.sort_by(|left, right| left.extra().total_cmp(&right.extra()));
    if let [least, .., most] = by_extra[..]
        && most.extra() - least.extra() > trifle
        && [all, away].iter().any(|rows| extras_follow_the_goal(steps, rows, judged))
    {
        return Err(AuditError::depends_on_the_goal(least, most));
    }
    Ok(())
}

/// Whether the extra rewards in `rows` go with each step's own goal, and not with another episode's.
/// `judged` has the goals and the rule's rewards for them, first the own and then the others.
fn extras_follow_the_goal(
    steps: &[EarlyStep],
    rows: &[usize],
    judged: [(&[&[f32]], &[f32]); 2],
) -> bool {
    let ranks_of = |value: &dyn Fn(usize) -> f32| centred_ranks(rows.iter().copied().map(value));
    let extras = ranks_of(&|row| steps[row].payment.extra());
    let [own, other] = judged.map(|(goals, rewards)| {
        let left = |row: usize| distance(&steps[row].achieved, goals[row]);
        let progress = |row: usize| distance(&steps[row].achieved_before, goals[row]) - left(row);
        [ranks_of(&|row| rewards[row]), ranks_of(&left), ranks_of(&progress)].map(|ranks| {
            dot(&ranks, &extras).powi(2) / (dot(&ranks, &ranks) * dot(&extras, &extras))
        })
    });
    let goals = rows.iter().map(|&row| bytemuck::cast_slice::<f32, u32>(&steps[row].goal));
    let enough = MOSTLY_EXPLAINED.max(BY_CHANCE / goals.collect::<HashSet<_>>().len() as f64);
    let stands_out = |(own, other): (&f64, f64)| *own > enough && other < own / 2.0;
    rows.len() >= FEWEST_STEPS
        && (own[0] > FULLY_EXPLAINED || own.iter().zip(other).any(stands_out))
}

fn distance(one: &[f32], other: &[f32]) -> f32 {
    one.iter().zip(other).map(|(one, other)| (one - other).powi(2)).sum::<f32>().sqrt()
}

/// Ranks, so that a rare large cost does not hide the rest.
fn centred_ranks(values: impl Iterator<Item = f32>) -> Vec<f64> {
    let values: Vec<f64> = values.map(f64::from).collect();
    let Ok(ranking) = Ranking::new(values.clone()) else { return Vec::new() };
    let middle = (values.len() + 1) as f64 / 2.0;
    values.into_iter().map(|value| ranking.rank(value) - middle).collect()
}

fn dot(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(one, other)| one * other).sum()
}
