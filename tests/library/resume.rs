//! Seeds and checkpoints give the same bits.

use std::{
    num::NonZero,
    sync::atomic::{AtomicU64, Ordering},
    thread,
};

use maxent::{
    Observation, Policy,
    ops::{Precision, limit_threads},
};

use crate::support::*;

/// Stops and resumes at every multiple of `stride`, and compares whole checkpoints at the end.
fn assert_resumes_exactly(task: &str, changes: &str, steps: u64, stride: usize) {
    let changes = format!("capacity = 150\nmep = {{ refit_every = 2, refit_lag = 1 }}\n{changes}");
    let mut whole = start(built_in(task), &changes);
    step_to(&mut whole, steps);
    assert!(whole.metrics().updates > 0);

    let mut pieces = start(built_in(task), &changes);
    for stop in (0..steps).step_by(stride) {
        step_to(&mut pieces, stop);
        pieces = reopened(&mut pieces, built_in(task));
        assert_eq!(pieces.inexact_resumes(), 0);
    }
    step_to(&mut pieces, steps);
    assert!(checkpoint_bytes(&mut pieces) == checkpoint_bytes(&mut whole), "{task}: {changes}");
}

#[test]
fn stopping_at_every_step_changes_nothing_for_any_learner_or_selector() {
    for (task, algo) in
        [("push", "sac"), ("push", "ddpg"), ("bit-flip-6", "sac"), ("bit-flip-6", "soft-q")]
    {
        for replay in ["uniform", "mep", "per", "mep-per"] {
            let changes = format!("algo = '{algo}'\nreplay = '{replay}'\ntime_limit = 13");
            assert_resumes_exactly(task, &changes, 200, 1);
        }
    }
}

#[test]
fn stopping_changes_nothing_while_goals_are_chosen() {
    assert_resumes_exactly("labyrinth", "time_limit = 13", 700, 1);
    assert_resumes_exactly("labyrinth", "time_limit = 20\nenvs = 3", 900, 3);
}

#[test]
fn stopping_changes_nothing_with_distributions_and_batch_norms() {
    for (task, changes) in [
        ("pendulum", "algo = 'sac'"),
        ("pendulum", "algo = 'ddpg'\nreplay = 'per'"),
        ("cartpole", "algo = 'sac'"),
        ("cartpole", "algo = 'soft-q'\ntemperature.tuned = false"),
    ] {
        assert_resumes_exactly(task, &format!("{MODERN}\n{changes}"), 80, 1);
    }
}

#[test]
fn stopping_changes_nothing_in_bf16_with_a_falling_rate() {
    let changes = "precision = 'bf16'\nhidden = [40, 40]\nbatch = 64\nlr_falls_after = 5";
    assert_resumes_exactly("pendulum", changes, 80, 7);
}

#[test]
fn stopping_changes_nothing_between_two_readings_of_the_learner() {
    for (task, changes) in [("push", "updates_per_step = 1.5"), ("bit-flip-6", "algo = 'soft-q'")] {
        assert_resumes_exactly(task, &format!("read_every = 7\ntime_limit = 13\n{changes}"), 90, 1);
    }
}

#[test]
fn the_policy_acts_as_it_was_last_read_and_errors_wait_for_that() {
    let changes = |every: u64| format!("replay = 'per'\ntime_limit = 20\nread_every = {every}");
    let [mut late, mut never] =
        [30, 1000].map(|every| start(built_in("pendulum"), &changes(every)));
    let mut alike_at = |steps| {
        let [late, never] = [&mut late, &mut never].map(|trainer| {
            step_to(trainer, steps);
            (trainer.replay().priorities(), trainer.metrics().train_return)
        });
        [late.0 == never.0, late.1 == never.1]
    };
    assert_eq!([49, 50, 60].map(&mut alike_at), [[true, true], [false, true], [false, false]]);
}

#[test]
fn a_run_records_the_precision_that_it_takes() {
    let taken = |changes| start(built_in("pendulum"), changes).config().precision;
    let best = if Precision::gains_from_bf16(&cpu()) { Precision::Bf16 } else { Precision::F32 };
    assert_eq!([taken("hidden = [128]\nbatch = 64"), taken("")], [best, Precision::F32]);
}

#[test]
fn stopping_changes_nothing_with_several_environments_and_lasting_noise() {
    let changes = "envs = 3\nn_step = 3\nupdates_per_step = 0.7\ntarget_every = 4\ntime_limit = 20";
    assert_resumes_exactly(
        "mountain-car",
        &format!("{changes}\nexploration.persistence = 0.9"),
        200,
        2,
    );
}

#[test]
fn stopping_changes_nothing_while_episodes_are_open_or_stored_in_pieces() {
    assert_resumes_exactly("push", "envs = 4\nn_step = 3\ntime_limit = 90", 480, 4);
}

#[test]
fn the_replayed_goals_are_resumed() {
    let mut trainer = start(built_in("push"), "");
    step_to(&mut trainer, 90);
    assert!(!trainer.replayed_goals().is_empty());
    assert_eq!(reopened(&mut trainer, built_in("push")).replayed_goals(), trainer.replayed_goals());
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn stopping_changes_nothing_on_gymnasium_tasks() {
    assert_resumes_exactly("gym:FetchReach-v4", "", 130, 77);
    assert_resumes_exactly("gym:CartPole-v1", "time_limit = 100", 130, 77);
}

#[test]
fn the_number_of_threads_changes_nothing() {
    // Large enough for every kernel to split its work.
    let changes = &format!("{MODERN}\nhidden = [256, 256]\nbatch = 256\nwarmup_steps = 50")
        .replace("atoms = 11", "atoms = 101");
    let threads = |count| limit_threads(NonZero::new(count).unwrap());
    let mut whole = start(built_in("push"), changes);
    step_to(&mut whole, 60);

    threads(1);
    let mut pieces = start(built_in("push"), changes);
    step_to(&mut pieces, 55);
    threads(usize::MAX);
    let mut pieces = reopened(&mut pieces, built_in("push"));
    step_to(&mut pieces, 60);
    assert!(checkpoint_bytes(&mut pieces) == checkpoint_bytes(&mut whole));
}

#[test]
fn saving_within_an_episode_does_not_join_it_to_the_next() {
    let mut trainer = start(Counter::new(7).task(), "");
    step_to(&mut trainer, 3);
    let mut trainer = reopened(&mut trainer, Counter::new(7).task());
    step_to(&mut trainer, 21);
    assert_eq!(
        trainer.replay().episodes().map(|episode| episode.len()).collect::<Vec<_>>(),
        [7; 3]
    );
}

#[test]
fn an_episode_that_does_not_repeat_is_cut_short_and_reported() {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    let drifting = || {
        Counter {
            rule: |_, _, step| step.reward = CALLS.fetch_add(1, Ordering::Relaxed) as f32,
            ..Counter::new(7)
        }
        .task()
    };
    let mut trainer = start(drifting(), "");
    step_to(&mut trainer, 3);
    let mut trainer = reopened(&mut trainer, drifting());
    step_to(&mut trainer, 10);
    assert_eq!(trainer.inexact_resumes(), 1);
    assert_eq!(
        trainer.replay().episodes().map(|episode| episode.len()).collect::<Vec<_>>(),
        [3, 7]
    );
}

#[test]
fn the_seed_alone_decides_a_run() {
    let trained = |changes: &str| {
        let mut trainer = start(built_in("push"), &format!("steps = 600\n{changes}"));
        trainer.train().unwrap();
        weights(&trainer.learner().policy_network())
    };
    let alone = trained("seed = 5");
    let (beside, other) = thread::scope(|scope| {
        let other = scope.spawn(|| trained("seed = 6"));
        (trained("seed = 5\neval.every = 70"), other.join().unwrap())
    });
    assert_eq!(alone, beside);
    assert_ne!(alone, other);
}

#[test]
fn neighbouring_seeds_share_no_environment() {
    let mut starts = Vec::new();
    for seed in [0, 1] {
        let mut trainer = start(built_in("push"), &format!("seed = {seed}\nenvs = 2"));
        step_to(&mut trainer, 100);
        starts.extend(
            trainer.replay().episodes().map(|episode| episode.input(0).collect::<Vec<_>>()),
        );
    }
    assert!((1..4).all(|index| !starts[..index].contains(&starts[index])));
}

#[test]
fn a_saved_policy_keeps_its_normaliser_and_evaluation_leaves_it_alone() {
    let near_1000 = |count: usize, _: maxent::Action<'_>, step: &mut maxent::Step| {
        step.observation.state[0] = 1000.0 + (count % 2) as f32
    };
    for rule in [near_1000, |_, _: maxent::Action<'_>, step: &mut maxent::Step| {
        step.observation.state[0] = 0.0
    }] {
        let mut trainer = start(Counter { rule, ..Counter::new(30) }.task(), "steps = 90");
        step_to(&mut trainer, 60);
        let live = trainer.policy().unwrap();
        assert_ne!(live.scaling().apply(&[1000.0]), [1000.0]);
        trainer.evaluate().unwrap();
        let dir = tempfile::tempdir().unwrap();
        trainer.policy().unwrap().save(dir.path().join("policy")).unwrap();
        let loaded = Policy::load(dir.path().join("policy"), &cpu()).unwrap();
        for state in [0.0, 999.0, 1000.5] {
            let observation = Observation::plain([state]);
            assert_eq!(loaded.act(&observation).unwrap(), live.act(&observation).unwrap());
        }
    }
}

#[test]
fn a_changed_learning_rate_takes_effect_and_is_resumed() {
    let mut runs = [(); 2].map(|()| start(built_in("push"), ""));
    runs.iter_mut().for_each(|run| step_to(run, 60));
    let [mut changed, mut unchanged] = runs;
    changed.set_learning_rate(1e-2).unwrap();
    let mut resumed = reopened(&mut changed, built_in("push"));
    [&mut changed, &mut unchanged, &mut resumed].into_iter().for_each(|run| step_to(run, 70));
    assert!(checkpoint_bytes(&mut resumed) == checkpoint_bytes(&mut changed));
    assert_ne!(weights(&changed.learner().critics()), weights(&unchanged.learner().critics()));
}
