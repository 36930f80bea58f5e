//! The saved files of every released format.

use maxent::{Checkpoint, Policy, Trainer};

use crate::support::*;

/// What a sample's policy gives for some inputs, as it was saved and after further training.
#[derive(serde::Deserialize)]
struct Expected {
    task: String,
    steps: u64,
    updates: u64,
    stored_steps: usize,
    inputs: Vec<f32>,
    outputs: Vec<f32>,
    outputs_20_steps_on: Vec<f32>,
}

/// The files under `fixtures/format-N` are frozen: every later version must open them.
#[test]
fn every_format_opens_whole() {
    for name in [
        "format-1/sac-mep",
        "format-1/soft-q-per",
        "format-2/sac-mep-per",
        "format-2/soft-q",
        "format-2/distributions",
    ] {
        let dir = fixture(name);
        let expected = std::fs::read(dir.join("expected.json")).unwrap();
        let expected: Expected = serde_json::from_slice(&expected).unwrap();
        let outputs =
            |policy: Policy| maxent::nets::download(policy.outputs(&expected.inputs).unwrap());

        let policy = Policy::load(dir.join("policy.safetensors"), &cpu()).unwrap();
        assert_close(&outputs(policy), &expected.outputs, 1e-5, name);

        let checkpoint = Checkpoint::open(dir.join("checkpoint.maxent")).unwrap();
        assert_eq!(checkpoint.task(), expected.task);
        let mut trainer = Trainer::resume(built_in(&expected.task), checkpoint, &cpu()).unwrap();
        let found = (trainer.steps(), trainer.metrics().updates, trainer.replay().len());
        assert_eq!(found, (expected.steps, expected.updates, expected.stored_steps));
        assert_close(&outputs(trainer.policy().unwrap()), &expected.outputs, 1e-5, name);
        step_to(&mut trainer, expected.steps + 20);
        let later = outputs(trainer.policy().unwrap());
        // The samples of format 1 went on without their open episodes, which are sampled now.
        let tolerance = if name.starts_with("format-1") { 0.05 } else { 1e-4 };
        assert_close(&later, &expected.outputs_20_steps_on, tolerance, name);
    }
}

/// Its episodes are too short to be sampled while open, so it must go on as it did in format 1.
#[test]
fn a_run_of_format_1_goes_on_with_all_of_its_state() {
    let checkpoint = Checkpoint::open(fixture("format-1/run/checkpoint.maxent")).unwrap();
    let mut trainer = Trainer::resume(built_in("bit-flip-4"), checkpoint, &cpu()).unwrap();
    step_to(&mut trainer, 200);
    let expected = Policy::load(fixture("format-1/run-at-200.safetensors"), &cpu()).unwrap();
    let found = weights(&trainer.learner().policy_network());
    assert_close(&found, &weights(expected.network()), 1e-5, "weights");
}
