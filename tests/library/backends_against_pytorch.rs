//! Whole updates give what independent references in PyTorch do.

use std::collections::HashMap;

use maxent::{
    ActionSpace, Config, EnvSpec,
    nets::{AnyNetwork, DenseStack, download, upload},
    train::{Learner, Networks, TensorBatch},
};

use crate::support::*;

type Arrays = HashMap<String, Vec<f32>>;

#[derive(serde::Deserialize)]
struct Fixture {
    start: Arrays,
    updates: Vec<Arrays>,
    end: Arrays,
}

#[test]
fn plain_sac_matches() {
    let settings = format!("{PLAIN}\nvalue_units = 'task'\ntemperature.initial = 0.3");
    assert_matches(include_str!("../fixtures/sac_updates.json"), &settings);
}

#[test]
fn categorical_critics_with_batch_norm_match_in_losses_and_gradients() {
    let settings = format!("{MODERN}\ntemperature.initial = 0.05");
    assert_matches(include_str!("../fixtures/categorical_updates.json"), &settings);
}

fn assert_matches(fixture: &str, settings: &str) {
    let fixture: Fixture = serde_json::from_str(fixture).unwrap();
    let spec =
        EnvSpec { state_dim: 3, goal_dim: 0, actions: ActionSpace::unit_box(2), max_steps: None };
    let mut config = Config::for_spec(&spec);
    let shared = "hidden = [7, 5]\ncritic_mix = 'min'\nlr = 0.01\ntau = 0.1\ntemperature.target_entropy = -2";
    config.apply_toml(&format!("{settings}\n{shared}")).unwrap();

    for (backend, device) in devices() {
        let close = |found: &[f32], expected: &[f32], what: &str| {
            let size = expected.iter().fold(1.0, |size, value| value.abs().max(size));
            assert_close(found, expected, 2e-5 * size, format_args!("{backend} {what}"));
        };
        let with_weights = |network: AnyNetwork, name: &str| {
            let blueprint = network.downcast::<DenseStack>().unwrap().blueprint().clone();
            AnyNetwork::new(DenseStack::from_weights(
                blueprint,
                fixture.start[name].clone(),
                &device,
            ))
        };
        let Networks { policy, critics } = Networks::dense(&config, &spec, &device);
        let policy = policy.map(|policy| with_weights(policy, "actor"));
        let networks = Networks { policy, critics: with_weights(critics, "critics") };
        let mut learner = Learner::new(&config, &spec, networks, &device).unwrap();

        for arrays in &fixture.updates {
            let vector = |name: &str| upload(arrays[name].clone(), [arrays[name].len()], &device);
            let matrix = |name: &str| vector(name).reshape([6, -1]);
            let before = learner.tensors();
            let update = learner.update(&TensorBatch {
                inputs: matrix("inputs"),
                actions: matrix("actions"),
                returns: vector("returns"),
                next_inputs: matrix("next_inputs"),
                discounts: vector("discounts"),
                noise: Some(matrix("noise")),
                next_noise: Some(matrix("next_noise")),
                weights: None,
                value_range: None,
                log_alpha_floor: None,
                passed: None,
            });
            let losses = [update.critic_loss].into_iter().chain(update.actor_loss);
            close(&Vec::from_iter(losses.flat_map(download)), &arrays["losses"], "losses");
            close(&[learner.temperature()], &arrays["alpha"], "α");
            if let Some(target) = arrays.get("target") {
                close(&download(update.target), target, "target");
            }
            for network in ["critics", "actor"] {
                let Some(expected) = arrays.get(&format!("{network}_gradient")) else { continue };
                // Adam's mean has moved a tenth of the way to the gradient.
                let mean = format!("{network}.weights.adam_mean");
                let moved = learner.tensors()[&mean].clone() - before[&mean].clone() * 0.9;
                close(&download(moved * 10.0), expected, &mean);
            }
        }
        for (name, saved) in [
            ("actor", "actor.weights.weights"),
            ("critics", "critics.weights.weights"),
            ("targets", "critics.weights.target"),
        ] {
            close(&download(learner.tensors()[saved].clone()), &fixture.end[name], name);
        }
    }
}
