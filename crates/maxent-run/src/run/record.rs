//! What a trainer has to show, in the forms that logs and reports take.

use maxent_report::{EVAL_INFO, GoalPoint, Row, TRAIN_INFO, goal_entropy};
use maxent_train::{Evaluation, Trainer};

const GOALS_SHOWN: usize = 3000;

pub fn row(trainer: &Trainer, evaluation: Option<&Evaluation>, seconds: f64) -> Row {
    let metrics = trainer.metrics();
    let (losses, selector) = (metrics.losses.as_ref(), &metrics.selector);
    let has_density = trainer.config().replay.uses_mep();
    let infos =
        [(TRAIN_INFO, Some(&metrics.train_info)), (EVAL_INFO, evaluation.map(|of| &of.info))];
    let info = infos.into_iter().flat_map(|(start, numbers)| {
        numbers.into_iter().flatten().map(move |(name, value)| (format!("{start}{name}"), *value))
    });
    Row {
        steps: metrics.steps,
        updates: metrics.updates,
        episodes: metrics.episodes,
        seconds,
        train_return: metrics.train_return,
        train_success_rate: metrics.train_success_rate,
        mean_return: evaluation.map(|evaluation| evaluation.mean_return),
        success_rate: evaluation.and_then(|evaluation| evaluation.success_rate),
        any_success_rate: evaluation.and_then(|evaluation| evaluation.any_success_rate),
        critic_loss: losses.map(|losses| losses.critic),
        actor_loss: losses.and_then(|losses| losses.actor),
        mean_q: losses.map(|losses| losses.mean_q),
        temperature: losses.and_then(|losses| losses.temperature),
        entropy: losses.and_then(|losses| losses.entropy),
        replayed_goal_entropy: evaluation
            .and_then(|_| goal_entropy(&trainer.replayed_goals(), trainer.task().spec().goal_dim)),
        density_refits: has_density.then_some(selector.refits as f64),
        failed_density_refits: has_density.then_some(selector.failed_refits as f64),
        train_length: metrics.train_length,
        mean_length: evaluation.map(|evaluation| evaluation.mean_length),
        rank_power: selector.rank_power,
        pursuits: trainer.config().exploration.choose_goals.then_some(metrics.pursuits as f64),
        info: info.collect(),
    }
}

/// Where evenly spaced stored episodes ended, with their priorities.
pub fn goals(trainer: &Trainer) -> Vec<GoalPoint> {
    let replay = trainer.replay();
    if !trainer.task().spec().has_goals() {
        return Vec::new();
    }
    (replay.episodes().zip(replay.priorities()))
        .step_by(replay.episode_count().div_ceil(GOALS_SHOWN).max(1))
        .map(|(episode, priority)| GoalPoint {
            achieved_goal: episode.achieved_goal(episode.len()).into(),
            priority,
            pursued_goal: episode.pursued_goal().unwrap_or_default().into(),
        })
        .collect()
}
