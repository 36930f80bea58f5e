//! Training pursues goals of its own while the task's are far.

use maxent::{Trainer, core::Episode};

use crate::support::*;

fn after(task: &str, changes: &str, steps: u64) -> Trainer {
    let mut trainer = start(built_in(task), changes);
    step_to(&mut trainer, steps);
    trainer
}

fn pursuing(trainer: &Trainer) -> Vec<&Episode> {
    trainer.replay().episodes().filter(|episode| episode.pursued_goal().is_some()).collect()
}

#[test]
fn pursued_goals_were_achieved_before_and_steps_keep_the_tasks_own() {
    let trainer = after("labyrinth", "envs = 3\ntime_limit = 30", 1800);
    assert!(pursuing(&trainer).len() > 45);
    let mut achieved = Vec::new();
    for episode in trainer.replay().episodes() {
        assert!(episode.pursued_goal().is_none_or(|goal| achieved.contains(&goal)));
        for t in 0..episode.len() {
            assert!(episode.desired_goal(t).iter().all(|&at| at > 4.5));
            assert_eq!(episode.reward(t), -1.0);
            achieved.push(episode.achieved_goal(t + 1));
        }
    }
}

#[test]
fn hardly_any_is_pursued_where_the_tasks_goals_are_near() {
    let metrics = after("bit-flip-6", "", 3000).metrics();
    assert!(50 * metrics.pursuits < metrics.episodes, "{metrics:?}");
}

#[test]
fn none_is_pursued_in_the_warm_up_without_hindsight_or_if_that_is_switched_off() {
    for changes in
        ["warmup_steps = 999", "her.strategy = 'none'", "exploration.choose_goals = false"]
    {
        let trainer = after("labyrinth", &format!("time_limit = 30\n{changes}"), 600);
        assert!(trainer.metrics().pursuits == 0 && pursuing(&trainer).is_empty(), "{changes}");
    }
}

#[test]
fn the_labyrinth_is_crossed() {
    let task = built_in("labyrinth");
    let mut config = maxent::preset(&task);
    (config.until_success, config.steps) = (Some(0.9), 400_000);
    let evaluation = Trainer::new(task, config, &cpu()).unwrap().train().unwrap();
    assert!(evaluation.success_rate >= Some(0.9));
}
