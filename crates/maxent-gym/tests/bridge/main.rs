//! The bridge against real workers.
//!
//! Run with `MAXENT_PYTHON=... cargo test -p maxent-gym -- --include-ignored`.
#![cfg(unix)]

mod faults;
mod goals;
mod lifetime;
mod pool;
mod robots;
mod spaces;
mod tables;

use maxent_core::{Env, EnvError, GoalQuery, Rng, Step};
use maxent_gym::{GymConfig, GymEnv};

/// The id of a class in `user_tasks.py`, which is found from the working directory.
fn user_id(class: &str) -> String {
    format!("tests.bridge.user_tasks:{class}-v0")
}

fn spawn(id: &str) -> GymEnv {
    GymEnv::spawn(id, &GymConfig::default()).unwrap()
}

/// A user's task, reset with seed 0.
fn started(class: &str) -> GymEnv {
    let mut env = spawn(&user_id(class));
    env.reset(0).unwrap();
    env
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T, EnvError>, words: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(words.iter().all(|words| message.contains(words)), "{message}");
}

fn random_steps(env: &mut GymEnv, count: u64) -> Vec<Step> {
    let (space, mut rng) = (env.spec().actions, Rng::new(1));
    let (mut action, mut is_over) = (vec![0.0; space.dim()], true);
    let take_one = |seed| {
        if is_over {
            env.reset(seed).unwrap();
        }
        space.sample(&mut rng, &mut action);
        let step = env.step(space.to_task_units(&action, &mut vec![])).unwrap();
        is_over = step.ends_episode();
        step
    };
    (0..count).map(take_one).collect()
}

fn query<'a>(step: &'a Step, desired_goal: &'a [f32]) -> GoalQuery<'a> {
    GoalQuery { achieved_goal: &step.observation.achieved_goal, desired_goal, info: &step.info }
}

/// Steps judged against their own desired goal, their own achieved goal or another step's.
fn relabelled<'a>(steps: &'a [Step], count: usize, rng: &mut Rng) -> Vec<GoalQuery<'a>> {
    let draw = |_| {
        let [step, other] = [(); 2].map(|()| &steps[rng.below(steps.len())]);
        let own = &step.observation;
        let goals = [&own.desired_goal, &own.achieved_goal, &other.observation.achieved_goal];
        query(step, goals[rng.below(3)])
    };
    (0..count).map(draw).collect()
}
