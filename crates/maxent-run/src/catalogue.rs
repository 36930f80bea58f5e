//! Tasks by name, and their tuned settings.

use maxent_core::{ActionSpace, EnvError};
use maxent_gym::{EnvOptions, GymConfig, GymPool};
use maxent_train::{Config, EvalConfig, Task};

/// What marks a task's name as a Gymnasium id.
pub const GYM_PREFIX: &str = "gym:";

/// Starting Python takes a second or more.
const GYM_WORKERS_AT_ONCE: usize = 2;
/// Built-in steps cost less than a pass of the policy, which serves this many for little more. So
/// their evaluations are never shortened.
const BUILT_IN_EVAL_ENVS: usize = 50;

macro_rules! presets {
    ($($task:literal => $file:literal,)*) => {
        &[$(($task, include_str!(concat!("../presets/", $file, ".toml")))),*]
    };
}

/// Each preset lists only what differs from [`Config::for_spec`].
const PRESETS: &[(&str, &str)] = presets! {
    "pendulum" => "pendulum",
    "cartpole" => "cartpole",
    "mountain-car" => "mountain-car",
    "multi-goal" => "multi-goal",
    "bit-flip" => "bit-flip",
    "point-maze" => "point-maze",
    "labyrinth" => "labyrinth",
    "push" => "push",
    "slide" => "slide",
    "gym:Pendulum-v1" => "pendulum",
    "gym:CartPole-v1" => "cartpole",
    "gym:MountainCarContinuous-v0" => "mountain-car",
    "gym:FetchReach-v4" => "fetch-reach",
    "gym:FetchPush-v4" => "fetch-push",
    "gym:FetchPickAndPlace-v4" => "fetch-pick-and-place",
    "gym:FetchSlide-v4" => "fetch-slide",
    "gym:HandManipulateEggFull-v1" => "hand",
    "gym:HandManipulateBlockFull-v1" => "hand",
    "gym:HandManipulatePenRotate-v1" => "hand",
};

/// The task of this name: a built-in one, `gym:ID` or `gym:module:ID`.
///
/// Gymnasium tasks run in the Python of [`GymConfig::python`].
pub fn task(name: &str) -> Result<Task, EnvError> {
    task_with(name, GymConfig::default())
}

/// Like [`task`], with another Python, other timeouts, or arguments and wrappers for a Gymnasium task.
pub fn task_with(name: &str, gym: GymConfig) -> Result<Task, EnvError> {
    match name.strip_prefix(GYM_PREFIX) {
        Some(id) => {
            let (options, pool) = (gym.env.to_toml(), GymPool::new(id, gym));
            let task =
                Task::fallible(name, GYM_WORKERS_AT_ONCE, move || Ok(Box::new(pool.spawn()?)));
            Ok(task?.with_options(options))
        }
        None if is_gymnasium_id(name) => Err(EnvError::new(format!(
            "there is no built-in task `{name}`; for a Gymnasium task, write `{GYM_PREFIX}{name}`"
        ))),
        None if gym.env != EnvOptions::default() => Err(EnvError::new(format!(
            "`{name}` takes no `env.kwargs` or `env.wrappers`; those are for `{GYM_PREFIX}` tasks"
        ))),
        None => {
            let built_in = name.to_owned();
            Task::fallible(name, 1, move || maxent_envs::make(&built_in))
        }
    }
}

fn is_gymnasium_id(name: &str) -> bool {
    name.contains(':')
        || name.rsplit_once("-v").is_some_and(|(_, version)| version.parse::<u32>().is_ok())
}

/// The tuned settings for a known task, and [`Config::for_spec`] for any other.
pub fn preset(task: &Task) -> Config {
    let name = task.name();
    // `gym:module:ID` has the preset of `gym:ID`.
    let id = |name: &'_ str| name.strip_prefix(GYM_PREFIX)?.rsplit(':').next().map(String::from);
    let same_task =
        |known: &str| known == name || id(known).is_some_and(|known| Some(known) == id(name));
    let mut config = Config::for_spec(task.spec());
    if maxent_envs::summary(name).is_some() {
        config.eval.every = EvalConfig::USUAL_INTERVAL;
        config.eval.episodes = EvalConfig::usual_episodes(task.spec());
        config.eval.envs = BUILT_IN_EVAL_ENVS;
    }
    if let Some((_, changes)) = PRESETS.iter().find(|(known, _)| same_task(known)) {
        config.apply_toml(changes).expect("tests apply every preset");
    }
    config
}

/// The settings of Zhao, Sun and Tresp (2019) for a goal task: DDPG with the paper's own MEP, on
/// the schedule of one of its workers. As there, Fetch tasks go without hindsight.
pub fn paper_preset(task: &Task) -> Config {
    let mut config = Config::for_spec(task.spec());
    config.apply_toml(include_str!("../presets/paper.toml")).expect("tests apply every preset");
    let horizon = task.spec().max_steps.unwrap_or(config.time_limit) as f64;
    config.gamma = 1.0 - horizon.recip();
    // A cycle is 2 episodes and 40 updates; an epoch is 50 cycles; there are 200 epochs.
    config.updates_per_step = 20.0 / horizon;
    config.eval.every = 100 * horizon as u64;
    config.steps = 200 * config.eval.every;
    if task.name().contains(":Fetch") {
        config.her.strategy = maxent_replay::HerStrategy::None;
    }
    config
}

/// SAC as Stable-Baselines3 has it, with its `HerReplayBuffer` for a goal task. The budget and the
/// evaluations are those of [`preset`].
pub fn textbook_preset(task: &Task) -> Config {
    let mut config = preset(task);
    config.apply_toml(include_str!("../presets/textbook.toml")).expect("tests apply every preset");
    if let ActionSpace::Continuous(_) = task.spec().actions {
        config.temperature.target_entropy = -(task.spec().actions.dim() as f64);
    }
    config
}

/// The tasks that have tuned settings.
pub fn preset_names() -> impl Iterator<Item = &'static str> {
    PRESETS.iter().map(|(name, _)| *name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_task_has_a_preset_that_suits_it() {
        for name in maxent_envs::NAMES {
            assert!(preset_names().any(|known| known == *name), "{name}");
            let task = task(name).unwrap();
            preset(&task).check(task.spec()).unwrap();
            textbook_preset(&task).check(task.spec()).unwrap();
        }
    }

    #[test]
    fn every_preset_names_only_real_settings() {
        let push = task("push").unwrap();
        for (name, changes) in PRESETS {
            assert_eq!(Config::for_spec(push.spec()).apply_toml(changes), Ok(()), "{name}");
        }
        let paper = paper_preset(&push);
        paper.check(push.spec()).unwrap();
        assert_eq!((paper.gamma, paper.updates_per_step, paper.steps), (0.98, 0.4, 1_000_000));
    }
}
