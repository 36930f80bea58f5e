//! Policies in use: their inputs by name, and ONNX.

use std::{collections::HashMap, process::Command};

use maxent::{
    Action, ActionSpace, Decision, Env, EnvError, EnvSpec, Field, Layout, Observation, Policy, Rng,
    Step, Task, Trainer,
    burn::tensor::Tensor,
    nets::{AnyNetwork, DenseStack, Head, InputScaling, OnnxOptions, StackLayout, download},
    train::Evaluator,
};

use crate::support::*;

fn numbers(decisions: Vec<Decision>) -> Vec<f32> {
    let numbers = decisions.into_iter().flat_map(|decision| match decision {
        Decision::Continuous(values) => values,
        Decision::Discrete(index) => vec![index as f32],
        Decision::MultiDiscrete(choices) => {
            choices.into_iter().map(|choice| choice as f32).collect()
        }
    });
    numbers.collect()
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

/// Observes 1 as `a` and (2, 3) as any other field, in the order of its names, and pays the action.
struct Named([&'static str; 2]);

impl Env for Named {
    fn spec(&self) -> EnvSpec {
        EnvSpec { state_dim: 3, goal_dim: 0, actions: ActionSpace::unit_box(1), max_steps: Some(4) }
    }

    fn layout(&self) -> Option<Layout> {
        Some(Layout::new(self.0.map(|name| Field::new(name, [if name == "a" { 1 } else { 2 }]))))
    }

    fn reset(&mut self, _: u64) -> Result<Observation, EnvError> {
        Ok(Observation::plain(if self.0[0] == "a" { [1.0, 2.0, 3.0] } else { [2.0, 3.0, 1.0] }))
    }

    fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError> {
        Ok(Step {
            observation: self.reset(0)?,
            reward: action.continuous(1)?[0],
            ..Step::default()
        })
    }
}

#[test]
fn fields_go_by_name_and_a_renamed_one_is_refused() {
    let task = |names| Task::new("named", move || Named(names)).unwrap();
    let mut trainer = start(task(["a", "b"]), "normalize = false");
    step_to(&mut trainer, 30);
    let (policy, expected) = (trainer.policy().unwrap(), trainer.evaluate().unwrap());

    let mut resumed = reopened(&mut trainer, task(["b", "a"]));
    assert_eq!((resumed.inexact_resumes(), resumed.evaluate().unwrap()), (0, expected));
    let renamed = Trainer::resume(task(["a", "c"]), checkpoint_of(&mut trainer), &cpu());
    assert_names(renamed, "no field `b` (its input is a 0..1, c 1..3)");
    let mut reordered =
        Evaluator::new(&mut task(["b", "a"]), &trainer.config().eval, 4, 0).unwrap();
    assert_names(reordered.evaluate(&policy), "another order");

    let observation = policy.observation(&[("b", &[2.0, 3.0]), ("a", &[1.0])]).unwrap();
    assert_eq!(observation, Observation::plain([1.0, 2.0, 3.0]));
    assert_names(policy.observation(&[("a", &[1.0])]), "needs `b`, of 2 numbers");
    assert_names(Task::new("twice", || Named(["b", "b"])), "two fields called `b`");
}

/// The outputs that ONNX Runtime gives for rows of inputs, in which any mask comes last.
fn exported(policy: &Policy, options: OnnxOptions, inputs: &[f32]) -> HashMap<String, Vec<f32>> {
    const SCRIPT: &str = "
import json, sys, numpy, onnx, onnxruntime
onnx.checker.check_model(sys.argv[1], full_check=True)
onnxruntime.set_seed(0)
session = onnxruntime.InferenceSession(sys.argv[1])
ends = numpy.cumsum([one.shape[1] for one in session.get_inputs()])
parts = numpy.hsplit(numpy.fromfile(sys.argv[2], numpy.float32).reshape(-1, ends[-1]), ends)
results = session.run(None, {one.name: part for one, part in zip(session.get_inputs(), parts)})
print(json.dumps({one.name: result.ravel().tolist() for one, result in zip(session.get_outputs(), results)}))";

    let dir = tempfile::tempdir().unwrap();
    let (model, rows) = (dir.path().join("policy.onnx"), dir.path().join("rows"));
    std::fs::write(&rows, inputs.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>())
        .unwrap();
    policy.export_onnx_with(&model, options).unwrap();
    let python = maxent::gym::GymConfig::default().python;
    let output = Command::new(python).args(["-c", SCRIPT]).args([&model, &rows]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn exported_actions(policy: &Policy, options: OnnxOptions, inputs: &[f32]) -> Vec<f32> {
    exported(policy, options, inputs).remove("action").unwrap()
}

fn one_policy_of_each_kind() -> [Policy; 8] {
    [
        ("pendulum", "hidden = [32, 32]"),
        ("pendulum", "activation = 'elu'\npolicy_norm = true"),
        ("pendulum", "activation = 'tanh'"),
        (
            "cartpole",
            &format!("{MODERN}\nalgo = 'soft-q'\ntemperature = {{ initial = 5, tuned = false }}"),
        ),
        ("push", "algo = 'sac'"),
        ("push", "algo = 'ddpg'\nnormalize = false\ngoal_offset = false"),
        ("cartpole", "algo = 'sac'\ntemperature.initial = 5"),
        ("bit-flip-6", "algo = 'soft-q'\ntemperature.initial = 1"),
    ]
    .map(|(task, changes)| {
        let mut trainer = start(built_in(task), changes);
        step_to(&mut trainer, 500);
        trainer.policy().unwrap()
    })
}

#[test]
fn every_kind_of_policy_is_saved_whole() {
    let dir = tempfile::tempdir().unwrap();
    for policy in one_policy_of_each_kind() {
        policy.save(dir.path().join("saved")).unwrap();
        let loaded = Policy::load(dir.path().join("saved"), &cpu()).unwrap();
        assert!(loaded.to_bytes() == policy.to_bytes());
        let inputs = Rng::new(0).normals(20 * policy.spec().input_dim());
        let [saved, loaded] = [policy, loaded]
            .map(|policy| (policy.outputs(&inputs).unwrap().into_data(), policy.head()));
        assert_eq!(saved, loaded);
    }
}

#[test]
#[ignore = "needs Python with onnx and onnxruntime"]
fn onnxruntime_gives_the_actions_of_the_live_policy() {
    for policy in one_policy_of_each_kind().into_iter().chain([half_throttle()]) {
        // One policy takes its inputs raw, and near 1,000 an f32 is rounded by 6e-5.
        for (wild, tolerance) in [(1.0, 1e-5), (1e3, 1e-4)] {
            let mut inputs = Rng::new(0).normals(200 * policy.spec().input_dim());
            inputs.iter_mut().step_by(17).for_each(|input| *input *= wild);
            let exported = exported_actions(&policy, OnnxOptions::default(), &inputs);
            let live = numbers(policy.act_on_rows(&inputs).unwrap());
            assert_close(&exported, &live, tolerance, format_args!("{:?}", policy.head()));
        }
    }
}

#[test]
#[ignore = "needs Python with onnx and onnxruntime"]
fn a_stochastic_export_samples_as_the_live_policy_does() {
    const DRAWS: usize = 20_000;
    let mut options = OnnxOptions::default();
    options.stochastic = true;
    let mut spreads = Vec::new();
    for policy in one_policy_of_each_kind() {
        let (spec, mut rng) = (policy.spec(), Rng::new(0));
        let zeros = |len| vec![0.0; len];
        let observation = Observation::with_goals(
            zeros(spec.state_dim),
            zeros(spec.goal_dim),
            zeros(spec.goal_dim),
        );
        let live =
            numbers((0..DRAWS).map(|_| policy.sample(&observation, &mut rng).unwrap()).collect());
        let exported = exported_actions(&policy, options, &zeros(DRAWS * spec.input_dim()));
        let [live, exported] = [live, exported].map(|draws| {
            let mean = draws.iter().sum::<f32>() / draws.len() as f32;
            [
                mean,
                (draws.iter().map(|one| (one - mean).powi(2)).sum::<f32>() / draws.len() as f32)
                    .sqrt(),
            ]
        });
        spreads.push(live[1]);
        assert_close(
            &exported,
            &live,
            6.0 * live[1] / (DRAWS as f32).sqrt(),
            format_args!("{:?}", policy.head()),
        );
    }
    assert!(spreads.iter().all(|spread| *spread > 0.05), "{spreads:?}");
}

fn with_everything(stochastic: bool) -> OnnxOptions {
    let mut options = OnnxOptions::default();
    (options.distribution, options.values, options.stochastic) = (true, true, stochastic);
    options
}

/// The least of the critics' values for one row of features and what follows them.
fn least_values(trainer: &Trainer, input: &[f32], rest: &[f32]) -> Vec<f32> {
    let row = [&trainer.policy().unwrap().scaling().apply(input), rest].concat();
    let row = Tensor::<1>::from_data(&row[..], &cpu()).unsqueeze();
    download(trainer.learner().critics().forward(row).min_dim(0))
}

#[test]
#[ignore = "needs Python with onnx and onnxruntime"]
fn an_export_gives_the_gaussian_and_the_value_of_its_action() {
    let mut trainer = start(built_in("pendulum"), MODERN);
    step_to(&mut trainer, 300);
    let (policy, input) = (trainer.policy().unwrap(), [0.6, 0.8, -1.0]);
    let reloaded = Policy::from_bytes(&policy.to_bytes(), None, &cpu()).unwrap();
    let found = exported(&reloaded, with_everything(true), &input);

    let outputs = download(policy.outputs(&input).unwrap());
    let moments = [found["action_mean"][0], found["action_std"][0].ln()];
    assert_close(&moments, &outputs, 1e-5, "moments");
    let value = least_values(&trainer, &input, &[found["action"][0] / 2.0]);
    assert_close(&found["action_value"], &value, 1e-4 * value[0].abs(), "value");
    assert_names(half_throttle().export_onnx_with("", with_everything(false)), "no critics");
}

#[test]
#[ignore = "needs Python with onnx and onnxruntime"]
fn an_export_obeys_the_mask_in_its_actions_and_probabilities() {
    const DRAWS: usize = 4000;
    for counts in [vec![4], vec![3, 3, 2]] {
        let mut trainer = start(Locks::task(&counts), "temperature.initial = 3");
        step_to(&mut trainer, 100);
        let (policy, mut env) = (trainer.policy().unwrap(), Locks::new(&counts));
        let observation = (0..)
            .map(|seed| env.reset(seed).unwrap())
            .find(|seen| seen.state[1..].contains(&0.0))
            .unwrap();
        let (input, mask) = (&observation.state, &observation.state[1..]);

        let likeliest = exported(&policy, with_everything(false), input);
        assert_eq!(likeliest["action"], numbers(vec![policy.act(&observation).unwrap()]));
        let parts: Vec<_> = policy.spec().actions.parts().collect();
        let mut others = vec![0.0; if parts.len() > 1 { mask.len() } else { 0 }];
        parts
            .iter()
            .zip(&likeliest["action"])
            .skip(1)
            .for_each(|(part, &at)| others[part.start + at as usize] = 1.0);
        let values = least_values(&trainer, input, &others);
        assert_close(
            &likeliest["action_value"],
            &[values[likeliest["action"][0] as usize]],
            1e-3,
            "value",
        );

        let mut rng = Rng::new(0);
        let live =
            numbers((0..DRAWS).map(|_| policy.sample(&observation, &mut rng).unwrap()).collect());
        for draws in [live, exported_actions(&policy, with_everything(true), &input.repeat(DRAWS))]
        {
            let mut shares = vec![0.0; mask.len()];
            (draws.iter().zip(parts.iter().cycle()))
                .for_each(|(&at, part)| shares[part.start + at as usize] += 1.0 / DRAWS as f32);
            assert_close(
                &shares,
                &likeliest["action_probabilities"],
                2.0 / (DRAWS as f32).sqrt(),
                "shares",
            );
            assert!(
                shares.iter().zip(mask).all(|(share, allowed)| (*share > 0.0) == (*allowed > 0.0))
            );
        }
    }
}
