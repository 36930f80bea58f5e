//! Refusing a run that cannot fit in memory, before any of it is taken.

use maxent_core::EnvSpec;
use maxent_nets::StackLayout;
use sysinfo::System;

use crate::{Config, Networks, TrainError};

const FLOAT: f64 = size_of::<f32>() as f64;
/// The weights, their start, target, gradient, Adam's two moments, and one copy for saving.
const COPIES_OF_WEIGHTS: f64 = 7.0;
/// A hidden value before and after normalisation, and its gradient.
const COPIES_OF_ACTIVATIONS: f64 = 3.0;
/// An input as sampled, scaled and packed, in each of the batches that are drawn ahead.
const COPIES_OF_INPUTS: f64 = 2.0 + crate::trainer::BATCHES_AHEAD as f64;

pub fn check(config: &Config, spec: &EnvSpec) -> Result<(), TrainError> {
    let mut system = System::new();
    system.refresh_memory();
    let limit = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
    match system.total_memory().min(limit) {
        // The platform does not say.
        0 => Ok(()),
        available => check_within(config, spec, available as f64),
    }
}

fn check_within(config: &Config, spec: &EnvSpec, available: f64) -> Result<(), TrainError> {
    let (policy, critics) = Networks::dense_layouts(config, spec);
    let over_networks = |count: fn(&StackLayout) -> usize| -> f64 {
        policy.iter().chain([&critics]).map(|layout| count(layout) as f64).sum()
    };
    let weights = over_networks(StackLayout::weight_count);
    let units = over_networks(|layout| {
        layout.members * (layout.hidden.iter().sum::<usize>() + layout.outputs)
    });
    let per_sample = COPIES_OF_ACTIVATIONS * units + COPIES_OF_INPUTS * 2.0 * critics.inputs as f64;
    let stored_steps = (config.capacity as u64).min(config.steps) as f64;
    let per_step = (spec.state_dim + spec.goal_dim + spec.actions.dim() + 1) as f64;
    let needs = [
        (COPIES_OF_WEIGHTS * weights, "the networks take the most, so lower `hidden` or `critics`"),
        (
            config.batch as f64 * config.n_step as f64 * per_sample,
            "one update takes the most, so lower `batch`, `n_step` or `hidden`",
        ),
        (stored_steps * per_step, "replay takes the most, so lower `capacity`"),
    ];
    let needed = FLOAT * needs.iter().map(|(floats, _)| floats).sum::<f64>();
    match needs.iter().max_by(|left, right| left.0.total_cmp(&right.0)) {
        Some(&(_, advice)) if needed > available => {
            Err(TrainError::Memory { needed, available, advice })
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use maxent_core::ActionSpace;

    use super::*;

    #[test]
    fn the_refusal_names_what_takes_the_most() {
        let spec = EnvSpec {
            state_dim: 1000,
            goal_dim: 0,
            actions: ActionSpace::unit_box(2),
            max_steps: None,
        };
        let refusal = |changes: &str| {
            let mut config = Config::for_spec(&spec);
            config.apply_toml(changes).unwrap();
            check_within(&config, &spec, 2e9).err().map(|error| error.to_string())
        };
        assert_eq!(refusal("steps = 1000"), None);
        assert!(refusal("steps = 1e6").unwrap().contains("`capacity`"));
        assert!(refusal("hidden = [65536, 65536]").unwrap().contains("`critics`"));
        assert!(refusal("batch = 1e6").unwrap().contains("`batch`"));
    }
}
