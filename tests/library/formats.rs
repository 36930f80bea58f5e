//! Saved files: those of earlier versions, and exports.

use std::{path::Path, process::Command};

use maxent::{
    ActionSpace, Checkpoint, Decision, EnvSpec, Policy, Rng, Trainer,
    nets::{AnyNetwork, DenseStack, Head, InputScaling, StackLayout},
};

use crate::support::*;

fn numbers(decisions: Vec<Decision>) -> Vec<f32> {
    let numbers = decisions.into_iter().flat_map(|decision| match decision {
        Decision::Continuous(values) => values,
        Decision::Discrete(index) => vec![index as f32],
    });
    numbers.collect()
}

/// The files under `fixtures/format-1` are frozen: every later version must open them.
#[test]
fn format_1_opens_whole() {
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
    for name in ["sac-mep", "soft-q-per"] {
        let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1").join(name);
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
        assert_close(
            &outputs(trainer.policy().unwrap()),
            &expected.outputs_20_steps_on,
            1e-4,
            name,
        );
    }
}

/// A policy for bounds of ±2 whose squashed output is always 0.5.
fn half_throttle() -> Policy {
    let actions = ActionSpace::bounded([-2.0], [2.0]).unwrap();
    let spec = EnvSpec { state_dim: 1, goal_dim: 0, actions, max_steps: None };
    let layout =
        StackLayout { members: 1, inputs: 1, hidden: vec![], outputs: 2, layer_norm: false };
    let network = DenseStack::from_weights(layout, vec![0.0, 0.0, 0.5_f32.atanh(), 0.0], &cpu());
    let scaling = InputScaling::identity(&spec, false);
    Policy::new(spec, scaling, Head::Gaussian, AnyNetwork::new(network), &cpu()).unwrap()
}

#[test]
fn a_policy_answers_in_the_units_of_its_task() {
    assert_close(&numbers(half_throttle().act_on_rows(&[3.0]).unwrap()), &[1.0], 1e-6, "action");
}

#[test]
#[ignore = "needs Python with onnx and onnxruntime"]
fn onnxruntime_gives_the_actions_of_the_live_policy() {
    const SCRIPT: &str = "
import json, sys, numpy, onnx, onnxruntime
onnx.checker.check_model(sys.argv[1], full_check=True)
session = onnxruntime.InferenceSession(sys.argv[1])
rows = numpy.fromfile(sys.argv[2], numpy.float32).reshape(-1, session.get_inputs()[0].shape[1])
print(json.dumps(session.run(['action'], {'observation': rows})[0].flatten().tolist()))";

    let mut policies = vec![half_throttle()];
    for (task, changes) in [
        ("pendulum", "hidden = [32, 32]"),
        ("push", "algo = 'sac'"),
        ("push", "algo = 'ddpg'\nnormalize = false\ngoal_offset = false"),
        ("cartpole", "algo = 'sac'"),
        ("bit-flip-6", "algo = 'soft-q'"),
    ] {
        let mut trainer = start(built_in(task), changes);
        step_to(&mut trainer, 500);
        policies.push(trainer.policy().unwrap());
    }
    let dir = tempfile::tempdir().unwrap();
    let (model, rows) = (dir.path().join("policy.onnx"), dir.path().join("rows"));
    for policy in policies {
        let inputs = Rng::new(0).normals(200 * policy.spec().input_dim());
        std::fs::write(
            &rows,
            inputs.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>(),
        )
        .unwrap();
        policy.export_onnx(&model).unwrap();
        let python = maxent::gym::GymConfig::default().python;
        let output =
            Command::new(python).args(["-c", SCRIPT]).args([&model, &rows]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let exported: Vec<f32> = serde_json::from_slice(&output.stdout).unwrap();
        let live = numbers(policy.act_on_rows(&inputs).unwrap());
        assert_close(&exported, &live, 1e-5, format_args!("{:?}", policy.head()));
    }
}
