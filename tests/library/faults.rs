//! What goes wrong gets an error that names its cause, and costs no saved work.

use std::{assert_matches, fs};

use maxent::{Checkpoint, Observation, Policy, TrainError, Trainer};

use crate::support::*;

#[test]
fn bad_numbers_stop_the_run_and_are_never_saved() {
    type Rule = fn(usize, maxent::Action<'_>, &mut maxent::Step);
    let rules: [(Rule, &str); 4] = [
        (|count, _, step| step.reward = if count == 9 { f32::NAN } else { 0.0 }, "a reward of NaN"),
        (
            |count, _, step| step.observation.state[0] = 1.0 / (count as f32 - 9.0),
            "inf as element 0",
        ),
        (
            |count, _, step| step.observation.state.resize(1 + count / 9, 0.0),
            "a state of 2 numbers",
        ),
        (|_, _, step| step.reward = 1e30, "diverged"),
    ];
    for (rule, cause) in rules {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("saved");
        let mut trainer =
            start(Counter { rule, ..Counter::new(10) }.task(), "steps = 100\nvalue_units = 'task'");
        step_to(&mut trainer, 5);
        trainer.save(&path).unwrap();
        assert_names(trainer.train(), cause);
        assert_matches!(trainer.step(), Err(TrainError::Stopped));
        // Only the learner's failure leaves nothing worth saving.
        assert_eq!(trainer.save(&path).is_err(), cause == "diverged");
        assert_eq!(
            Checkpoint::open(&path).unwrap().steps(),
            if cause == "diverged" { 5 } else { 8 }
        );
    }
}

#[test]
fn a_network_too_large_for_memory_is_refused() {
    let task = built_in("pendulum");
    let config = tiny(&task, "hidden = [65536, 65536, 65536, 65536]\ncritics = 64");
    assert_names(Trainer::new(task, config, &cpu()), "GiB of memory");
}

#[test]
fn no_cut_or_flipped_byte_in_a_saved_file_goes_unnoticed() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("file");
    let mut trainer = start(built_in("pendulum"), "hidden = [2]");
    trainer.policy().unwrap().save(&path).unwrap();
    let (policy, checkpoint) = (fs::read(&path).unwrap(), checkpoint_bytes(&mut trainer));
    let opens: [(_, &dyn Fn() -> bool); 2] = [
        (policy, &|| Policy::load(&path, &cpu()).is_ok()),
        (checkpoint, &|| Checkpoint::open(&path).is_ok()),
    ];
    for (bytes, opens) in opens {
        fs::write(&path, &bytes).unwrap();
        assert!(opens());
        for index in 0..bytes.len() {
            fs::write(&path, &bytes[..index]).unwrap();
            assert!(!opens(), "cut at {index}");
            let mut flipped = bytes.clone();
            flipped[index] ^= 0x04;
            fs::write(&path, flipped).unwrap();
            assert!(!opens(), "flipped at {index}");
        }
    }
}

#[test]
fn newer_and_foreign_files_are_called_so() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("file");
    let mut trainer = start(built_in("pendulum"), "");
    let mut checkpoint = checkpoint_bytes(&mut trainer);
    checkpoint[12] = 9;
    fs::write(&path, checkpoint).unwrap();
    assert_names(Checkpoint::open(&path), "format 9, newer");

    trainer.policy().unwrap().save(&path).unwrap();
    assert_names(Checkpoint::open(&path), "not a maxent checkpoint");
    let mut policy = fs::read(&path).unwrap();
    let mark = br#"format\":"#;
    let format = policy.windows(mark.len()).position(|window| window == mark).unwrap() + mark.len();
    policy[format] = b'9';
    fs::write(&path, policy).unwrap();
    assert_names(Policy::load(&path, &cpu()), "format 9, newer");
}

#[test]
fn a_checkpoint_of_another_task_is_refused() {
    let dir = tempfile::tempdir().unwrap();
    start(built_in("pendulum"), "").save(dir.path().join("saved")).unwrap();
    let checkpoint = Checkpoint::open(dir.path().join("saved")).unwrap();
    assert_names(
        Trainer::resume(built_in("push"), checkpoint, &cpu()),
        "its state has 10 numbers, and had 3",
    );
}

#[test]
fn a_policy_refuses_observations_that_it_cannot_act_on() {
    let policy = start(built_in("pendulum"), "").policy().unwrap();
    assert_names(policy.act(&Observation::plain([1.0])), "1 numbers");
    assert_names(policy.act_on_rows(&[0.0; 4]), "rows of 3");
    assert_names(policy.act_on_rows(&[0.0, f32::NAN, 0.0]), "input 1 is NaN");
}
