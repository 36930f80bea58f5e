//! The figures of a comparison, as data.

use serde::Serialize;

use super::{Estimate, Group, Rank, Reach, ranking};
use crate::run::{Metric, Run};

/// Lets a rate that was computed in `f32` reach the threshold that it stands for.
const ROUNDING: f64 = 1e-6;
const GOAL_ENTROPY: Metric = |row| row.replayed_goal_entropy;

/// A comparison of runs. `Display` gives it as plain text, and
/// [`to_markdown`](Self::to_markdown) as Markdown.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    /// The success rate that steps and seconds are measured to.
    pub success_threshold: f64,
    /// The tasks, in the order in which the runs first name them.
    pub tasks: Vec<TaskSummary>,
    /// The variants that share a task with another, from the best down.
    pub ranking: Vec<Rank>,
}

/// The runs of one task.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TaskSummary {
    /// The task's name.
    pub task: String,
    /// What its runs are judged by.
    pub score: Score,
    /// The most steps by which all its runs have measured the entropy of replayed goals. That grows
    /// as a run goes on, so it is compared there.
    pub entropy_steps: Option<u64>,
    /// The variants, in the order in which the runs first name them.
    pub variants: Vec<VariantSummary>,
}

/// The evaluation result by which runs are judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Score {
    /// The success rate, if any run of the task has one.
    SuccessRate,
    /// The mean return otherwise.
    MeanReturn,
}

/// The runs of one variant on one task.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct VariantSummary {
    /// The variant's name.
    pub variant: String,
    /// The score at each run's last evaluation.
    pub final_score: Option<Estimate>,
    /// How many runs reached the threshold.
    pub reached: usize,
    /// The median over all runs, successful or not. `None` for a task without success.
    pub steps_to_success: Option<Reach>,
    /// The same in seconds.
    pub seconds_to_success: Option<Reach>,
    /// Of each run's entropy of replayed goals.
    pub replayed_goal_entropy: Option<Estimate>,
    /// Every run, in order of seed.
    pub runs: Vec<RunSummary>,
}

/// One run's part in a comparison.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RunSummary {
    /// Its seed.
    pub seed: u64,
    /// Whether it used its budget or reached its target.
    pub finished: bool,
    /// The steps of its last row.
    pub steps: u64,
    /// The score at its last evaluation.
    pub final_score: Option<f64>,
    /// The steps of the first evaluation that reached the threshold or, as a lower bound, of the
    /// last evaluation. `None` for a task without success.
    pub steps_to_success: Option<Reach>,
    /// The same in seconds.
    pub seconds_to_success: Option<Reach>,
    /// Its last entropy of replayed goals by the task's `entropy_steps`.
    pub replayed_goal_entropy: Option<f64>,
}

/// Groups `runs` by task and variant, and measures each group. `success_threshold` is a rate from
/// 0 to 1; no run reaches a higher one, or NaN.
pub fn comparison_summary(runs: &[Run], success_threshold: f64) -> Summary {
    let tasks = Group::by_task(runs);
    let ranking = ranking(&tasks, success_threshold);
    let tasks = tasks.iter().map(|task| TaskSummary::of(task, success_threshold)).collect();
    Summary { success_threshold, tasks, ranking }
}

impl Score {
    pub(crate) fn of(runs: &[&Run]) -> Self {
        let has_success = runs.iter().any(|run| run.last(Self::SuccessRate.metric()).is_some());
        if has_success { Self::SuccessRate } else { Self::MeanReturn }
    }

    pub(crate) fn metric(self) -> Metric {
        match self {
            Self::SuccessRate => |row| row.success_rate,
            Self::MeanReturn => |row| row.mean_return,
        }
    }
}

impl TaskSummary {
    pub(crate) fn of(task: &Group, threshold: f64) -> Self {
        let score = Score::of(&task.runs);
        let last = |run: &&Run| Some(run.measured(GOAL_ENTROPY).next_back()?.0.steps);
        let entropy_steps = task.runs.iter().filter_map(last).min();
        let variants = Group::by_variant(task.runs.iter().copied())
            .iter()
            .map(|variant| VariantSummary::of(variant, score, threshold, entropy_steps))
            .collect();
        Self { task: task.name.into(), score, entropy_steps, variants }
    }
}

impl VariantSummary {
    fn of(variant: &Group, score: Score, threshold: f64, entropy_steps: Option<u64>) -> Self {
        let runs: Vec<_> = variant
            .runs
            .iter()
            .map(|run| RunSummary::of(run, score, threshold, entropy_steps))
            .collect();
        let estimate = |value: fn(&RunSummary) -> Option<f64>| {
            Estimate::of(&runs.iter().filter_map(value).collect::<Vec<_>>())
        };
        let median = |reach: fn(&RunSummary) -> Option<Reach>| {
            (score == Score::SuccessRate).then(|| Reach::median(runs.iter().filter_map(reach)))
        };
        let reached = |run: &&RunSummary| matches!(run.steps_to_success, Some(Reach::At(_)));
        Self {
            variant: variant.name.into(),
            final_score: estimate(|run| run.final_score),
            reached: runs.iter().filter(reached).count(),
            steps_to_success: median(|run| run.steps_to_success),
            seconds_to_success: median(|run| run.seconds_to_success),
            replayed_goal_entropy: estimate(|run| run.replayed_goal_entropy),
            runs,
        }
    }
}

impl RunSummary {
    pub(super) fn of(run: &Run, score: Score, threshold: f64, entropy_steps: Option<u64>) -> Self {
        let reach = (score == Score::SuccessRate).then(|| steps_and_seconds_to(threshold, run));
        let mut entropies =
            run.measured(GOAL_ENTROPY).filter(|(row, _)| Some(row.steps) <= entropy_steps);
        Self {
            seed: run.record.seed,
            finished: run.record.finished,
            steps: run.rows.last().map_or(0, |row| row.steps),
            final_score: run.last(score.metric()),
            steps_to_success: reach.map(|[steps, _]| steps),
            seconds_to_success: reach.map(|[_, seconds]| seconds),
            replayed_goal_entropy: entropies.next_back().map(|(_, entropy)| entropy),
        }
    }
}

fn steps_and_seconds_to(threshold: f64, run: &Run) -> [Reach; 2] {
    let mut spent = [0.0; 2];
    for (row, rate) in run.measured(Score::SuccessRate.metric()) {
        spent = [row.steps as f64, row.seconds];
        if rate + ROUNDING >= threshold {
            return spent.map(Reach::At);
        }
    }
    spent.map(Reach::AtLeast)
}
