//! Every backend computes the same updates.

use maxent::{Checkpoint, Trainer, ops::Precision, train::Warning};

use crate::support::*;

#[test]
fn a_run_goes_on_alike_on_every_backend() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("saved");
    for (task, changes) in [
        ("point-maze", "n_step = 2"),
        ("point-maze", "algo = 'ddpg'\nreplay = 'per'"),
        ("bit-flip-5", "algo = 'sac'"),
        ("bit-flip-5", "algo = 'soft-q'"),
        ("lock", "algo = 'soft-q'"),
        ("locks", "n_step = 2"),
        ("pendulum", &format!("{MODERN}\nlr = 1e-3")),
        ("cartpole", &format!("{MODERN}\nlr = 1e-3\nalgo = 'soft-q'")),
    ] {
        let mut trainer = start(named(task), &format!("read_every = 3\n{changes}"));
        step_to(&mut trainer, 60);
        trainer.save(&path).unwrap();
        let saved = weights(&trainer.learner().critics());
        step_to(&mut trainer, 65);
        let expected = weights(&trainer.learner().critics());
        assert!(saved.iter().zip(&expected).any(|(before, after)| (before - after).abs() > 2e-3));

        for (backend, device) in devices() {
            let mut resumed =
                Trainer::resume(named(task), Checkpoint::open(&path).unwrap(), &device).unwrap();
            step_to(&mut resumed, 65);
            let critics = weights(&resumed.learner().critics());
            assert_close(&critics, &expected, 1e-4, format_args!("{backend}, {changes}"));
        }
    }
}

#[test]
fn a_run_in_bf16_goes_on_where_that_is_lacking() {
    let mut trainer = start(built_in("pendulum"), "precision = 'bf16'");
    step_to(&mut trainer, 30);
    for (_, device) in devices() {
        let checkpoint = checkpoint_of(&mut trainer);
        let mut resumed = Trainer::resume(built_in("pendulum"), checkpoint, &device).unwrap();
        step_to(&mut resumed, 35);
        assert_eq!(resumed.warnings().contains(&Warning::NoBf16), !Precision::has_bf16(&device));
    }
}

#[cfg(feature = "wgpu")]
#[test]
fn every_learner_is_captured_and_tracks_its_plain_updates() {
    let device = gpu();
    for (task, changes) in [
        ("pendulum", "batch = 64"),
        ("pendulum", "temperature.tuned = false\nn_step = 3"),
        ("point-maze", "algo = 'ddpg'\nreplay = 'per'"),
        ("bit-flip-5", "algo = 'sac'"),
        ("bit-flip-5", "algo = 'soft-q'"),
        ("lock", "algo = 'soft-q'"),
        ("locks", "n_step = 2"),
        ("pendulum", &format!("{MODERN}\ntarget_every = 3\nlr_falls_after = 5")),
        ("cartpole", MODERN),
        ("cartpole", &format!("{MODERN}\nalgo = 'soft-q'")),
    ] {
        let config = tiny(&named(task), &format!("warmup_steps = 200\n{changes}"));
        let builder = || Trainer::builder(named(task), &device);
        let [plain, captured] = [builder().without_capture(), builder()].map(|builder| {
            let mut trainer = builder.start(config.clone()).unwrap();
            step_to(&mut trainer, 210);
            trainer
        });
        assert!(captured.is_captured() && !plain.is_captured(), "{task}, {changes}");
        let [plain, captured] = [plain, captured].map(|trainer| {
            let learner = trainer.learner();
            let networks = [learner.policy_network(), learner.target_critics()];
            [networks.each_ref().map(weights).concat(), vec![learner.temperature()]].concat()
        });
        assert_close(&captured, &plain, 1e-4, format_args!("{task}, {changes}"));
    }
}

#[cfg(feature = "wgpu")]
#[test]
fn captured_updates_track_plain_ones_in_flat_memory() {
    let device = gpu();
    let builder = || Trainer::builder(built_in("point-maze"), &device);
    let config = tiny(&built_in("point-maze"), "warmup_steps = 50");
    let mut plain = builder().without_capture().start(config.clone()).unwrap();
    let before = weights(&plain.learner().policy_network());
    step_to(&mut plain, 150);
    let mut captured = builder().start(config).unwrap();
    step_to(&mut captured, 100);
    // A policy taken on the way is a copy, which later replays must leave alone.
    let frozen = captured.policy().unwrap();
    let frozen_weights = weights(frozen.network());
    step_to(&mut captured, 150);
    assert!(captured.is_captured() && !plain.is_captured());
    assert_eq!((captured.metrics().updates, weights(frozen.network())), (100, frozen_weights));

    let [plain, tracked] = [&plain, &captured].map(|run| weights(&run.learner().policy_network()));
    assert!(before.iter().zip(&plain).any(|(before, after)| (before - after).abs() > 0.03));
    assert_close(&tracked, &plain, 1e-3, "policy");

    // Other tests share the device, so this allows for their few kilobytes.
    let mut bytes_at = |steps| {
        step_to(&mut captured, steps);
        device.sync().unwrap();
        device.memory_pool_usage().unwrap().bytes_in_use
    };
    let (early, late) = (bytes_at(200), bytes_at(700));
    assert!(late < early + 200_000, "{early} bytes grew to {late}");
}

#[cfg(feature = "wgpu")]
#[test]
fn a_captured_trainer_can_move_between_threads() {
    let device = gpu();
    let config = tiny(&built_in("point-maze"), "");
    let new = || Trainer::new(built_in("point-maze"), config.clone(), &device).unwrap();
    let (mut stayed, mut moved) = (new(), new());
    for steps in [30, 40, 50] {
        step_to(&mut stayed, steps);
        std::thread::scope(|scope| scope.spawn(|| step_to(&mut moved, steps)).join()).unwrap();
        assert!(moved.is_captured());
        assert_eq!(moved.metrics(), stayed.metrics());
        assert!(checkpoint_bytes(&mut moved) == checkpoint_bytes(&mut stayed));
    }
}

#[cfg(feature = "wgpu")]
#[test]
fn divergence_is_seen_on_the_gpu() {
    let task = Counter { rule: |_, _, step| step.reward = 1e30, ..Counter::new(10) }.task();
    let config = tiny(&task, "steps = 100\nvalue_units = 'task'");
    assert_names(Trainer::new(task, config, &gpu()).unwrap().train(), "diverged");
}

#[cfg(feature = "wgpu")]
#[test]
fn adapters_are_named_and_chosen() {
    use maxent::Adapter;
    let first = Adapter::all().unwrap().remove(0);
    for choice in ["0", &first.name.to_uppercase()] {
        assert_eq!(Adapter::open(Some(choice)).unwrap().1, first);
    }
    assert_eq!(first.is_software, first.to_string().contains("software"));
    assert_names(Adapter::open(Some("no such card")), &first.name);
}
