//! Refusing a run that cannot fit in memory, before any of it is taken.

use maxent_core::{EnvSpec, Episode};
use maxent_nets::{Block, Blueprint};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::{Config, Networks, TrainError, experience::piece_steps};

/// The most batches drawn before a step, to be learned from while the environments take it.
pub const BATCHES_AHEAD: u64 = 8;

const FLOAT: f64 = size_of::<f32>() as f64;
/// The weights, their start, target, gradient and Adam's two moments, and four of those again while
/// a checkpoint is written or read.
const COPIES_OF_WEIGHTS: f64 = 10.0;
/// A hidden value before and after normalisation, and its gradient.
const COPIES_OF_ACTIVATIONS: f64 = 3.0;
/// An input as sampled, scaled and packed, in each of the batches that are drawn ahead.
const COPIES_OF_INPUTS: f64 = 2.0 + BATCHES_AHEAD as f64;
/// A step's priority, and its copies while saving.
const PRIORITY_BYTES: f64 = 4.0 * FLOAT;

/// About how many bytes a run takes once its replay is as full as it will get.
pub fn memory_needed(config: &Config, spec: &EnvSpec) -> u64 {
    needs(config, spec, None).iter().map(|(bytes, _)| bytes).sum::<f64>() as u64
}

/// Refuses runs that would not fit in memory side by side.
pub fn check_memory<'a>(
    runs: impl IntoIterator<Item = (&'a Config, &'a EnvSpec)>,
) -> Result<(), TrainError> {
    let available = available();
    let mut needed = 0.0;
    for (config, spec) in runs {
        needed += check_within(config, spec, None, available)?;
    }
    let advice = "these runs fit only one by one, so lower `--threads` or `capacity`";
    (needed <= available).ok_or(TrainError::Memory { needed, available, advice })
}

/// The bytes that this process may take: the least of the machine's, its cgroup's and its own limit.
pub fn available() -> f64 {
    let (Ok(mut system), Ok(id)) = (System::new(), sysinfo::get_current_pid()) else {
        return f64::INFINITY;
    };
    system.refresh_memory();
    let memory = ProcessRefreshKind::nothing().with_memory().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, memory);
    let process = system.process(id);
    let cgroups = [system.cgroup_limits(), process.and_then(|process| process.cgroup_limits())];
    let totals = cgroups.into_iter().flatten().map(|limits| limits.total_memory);
    // 0 is a platform that does not say.
    let totals = totals.chain([system.total_memory()]).filter(|&total| total > 0);
    let addresses = free_addresses(process.map_or(0, |process| process.virtual_memory()));
    totals.chain(addresses).map(|bytes| bytes as f64).fold(f64::INFINITY, f64::min)
}

/// What `ulimit -v` and `ulimit -d` leave, where `mapped` bytes of addresses are taken.
#[cfg(target_os = "linux")]
fn free_addresses(mapped: u64) -> Option<u64> {
    /// The stacks and the allocator's arenas of the threads that are still to start.
    const FOR_THREADS: u64 = 300 << 20;
    let [all, data] =
        [rlimit::Resource::AS, rlimit::Resource::DATA].map(|limit| limit.get_soft().ok());
    Some(all?.saturating_sub(mapped + FOR_THREADS).min(data?))
}

#[cfg(not(target_os = "linux"))]
fn free_addresses(_: u64) -> Option<u64> {
    None
}

/// The bytes that a run needs, unless that is more than `available`. `step_bytes` is what a stored
/// step has been seen to take.
pub fn check_within(
    config: &Config,
    spec: &EnvSpec,
    step_bytes: Option<f64>,
    available: f64,
) -> Result<f64, TrainError> {
    let needs = needs(config, spec, step_bytes);
    let needed = needs.iter().map(|(bytes, _)| bytes).sum::<f64>();
    match needs.iter().max_by(|left, right| left.0.total_cmp(&right.0)) {
        Some(&(_, advice)) if needed > available => {
            Err(TrainError::Memory { needed, available, advice })
        }
        _ => Ok(needed),
    }
}

/// The bytes of each part of a run, and what to do if that part is too large.
fn needs(config: &Config, spec: &EnvSpec, step_bytes: Option<f64>) -> [(f64, &'static str); 3] {
    let (policy, critics) = Networks::blueprints(config, spec);
    let over_networks = |count: fn(&Blueprint) -> usize| -> f64 {
        policy.iter().chain([&critics]).map(|blueprint| count(blueprint) as f64).sum()
    };
    let weights = over_networks(Blueprint::weight_count);
    let units = over_networks(|blueprint| {
        let linear = blueprint.placed().filter(|placed| matches!(placed.block, Block::Linear(_)));
        blueprint.members * linear.map(|placed| placed.outputs).sum::<usize>()
    });
    // A batch norm takes the next step of each sample along.
    let rows = if critics.statistics_per_member() > 0 { 2.0 } else { 1.0 };
    let per_sample =
        COPIES_OF_ACTIVATIONS * rows * units + COPIES_OF_INPUTS * 2.0 * critics.inputs as f64;

    let piece = piece_steps(config).min(config.time_limit);
    let held_steps = ((config.capacity + config.envs * piece) as u64).min(config.steps) as f64;
    let row = FLOAT * (spec.state_dim + spec.goal_dim + spec.actions.dim() + 1) as f64;
    let per_piece = Episode::OVERHEAD_BYTES as f64 + FLOAT * spec.input_dim() as f64;
    let per_step = step_bytes.unwrap_or(row + per_piece / piece as f64) + PRIORITY_BYTES;
    [
        (
            FLOAT * COPIES_OF_WEIGHTS * weights,
            "the networks take the most, so lower `hidden` or `critics`",
        ),
        (
            FLOAT * config.batch as f64 * config.n_step.min(piece) as f64 * per_sample,
            "one update takes the most, so lower `batch`, `n_step` or `hidden`",
        ),
        (held_steps * per_step, "replay takes the most, so lower `capacity`"),
    ]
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
            check_within(&config, &spec, None, 2e9).err().map(|error| error.to_string())
        };
        assert_eq!(refusal("steps = 1000"), None);
        assert!(refusal("steps = 1e6").unwrap().contains("`capacity`"));
        assert!(refusal("hidden = [65536, 65536]").unwrap().contains("`critics`"));
        assert!(refusal("batch = 1e6").unwrap().contains("`batch`"));
    }
}
