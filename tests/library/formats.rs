//! The saved files of every released format.

use std::path::PathBuf;

use maxent::{Checkpoint, Policy, Trainer};

use crate::support::*;

/// What a sample's policy gives for some inputs, as it was saved and after further training.
#[derive(serde::Serialize, serde::Deserialize)]
struct Expected {
    task: String,
    steps: u64,
    updates: u64,
    stored_steps: usize,
    inputs: Vec<f32>,
    outputs: Vec<f32>,
    outputs_20_steps_on: Vec<f32>,
}

fn outputs(policy: &Policy, inputs: &[f32]) -> Vec<f32> {
    maxent::nets::download(policy.outputs(inputs).unwrap())
}

fn sample_dir(name: &str) -> PathBuf {
    PathBuf::from_iter([env!("CARGO_MANIFEST_DIR"), "tests/fixtures", name])
}

/// The files under `fixtures/format-N` are frozen: every later version must open them.
#[test]
fn every_format_opens_whole() {
    // Format 1 drew from finished episodes only, so its runs go on with slightly other batches.
    for (name, tolerance) in [
        ("format-1/sac-mep", 4e-3),
        ("format-1/soft-q-per", 4e-3),
        ("format-2/sac-mep-per", 1e-4),
        ("format-2/soft-q", 1e-4),
    ] {
        let dir = sample_dir(name);
        let expected = std::fs::read(dir.join("expected.json")).unwrap();
        let expected: Expected = serde_json::from_slice(&expected).unwrap();
        let outputs = |policy: Policy| outputs(&policy, &expected.inputs);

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
        assert_close(&later, &expected.outputs_20_steps_on, tolerance, name);
    }
}

#[test]
fn freeze() {
    for (name, task, changes) in [
        (
            "format-2/sac-mep-per",
            "push",
            "hidden = [4]\ntime_limit = 12\ncapacity = 40\nenvs = 2\nn_step = 2\nmep = { refit_every = 2, refit_lag = 1 }",
        ),
        (
            "format-2/soft-q",
            "bit-flip-4",
            "hidden = [4]\nalgo = 'soft-q'\nreplay = 'uniform'\nsteps = 50",
        ),
    ] {
        let dir = sample_dir(name);
        if std::env::var("FREEZE").is_err() {
            return;
        }
        std::fs::create_dir_all(&dir).unwrap();
        let mut trainer = start(built_in(task), changes);
        step_to(&mut trainer, if task == "push" { 58 } else { 50 });
        trainer.save(dir.join("checkpoint.maxent")).unwrap();
        let policy = trainer.policy().unwrap();
        policy.save(dir.join("policy.safetensors")).unwrap();
        let inputs: Vec<f32> = maxent::Rng::new(0)
            .normals(2 * policy.spec().input_dim())
            .iter()
            .map(|x| (x * 4.0).round() / 16.0)
            .collect();
        let (steps, updates, stored_steps) =
            (trainer.steps(), trainer.metrics().updates, trainer.replay().len());
        step_to(&mut trainer, steps + 20);
        let expected = Expected {
            task: task.into(),
            steps,
            updates,
            stored_steps,
            outputs: outputs(&policy, &inputs),
            outputs_20_steps_on: outputs(&trainer.policy().unwrap(), &inputs),
            inputs,
        };
        std::fs::write(dir.join("expected.json"), serde_json::to_string(&expected).unwrap() + "\n")
            .unwrap();
    }
}
