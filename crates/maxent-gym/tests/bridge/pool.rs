//! Environments that share workers.

use std::thread::available_parallelism;

use maxent_core::{Action, Env, GoalQuery};
use maxent_gym::{GymConfig, GymEnv, GymPool};

use crate::{spawn, user_id};

fn more_than_cores(id: &str) -> Vec<GymEnv> {
    let pool = GymPool::new(id, GymConfig::default());
    (0..available_parallelism().unwrap().get() + 3).map(|_| pool.spawn().unwrap()).collect()
}

#[test]
#[ignore = "needs Gymnasium-Robotics"]
fn shared_environments_step_as_they_do_alone_in_any_order() {
    let (mut envs, mut alone) = (more_than_cores("FetchReach-v4"), spawn("FetchReach-v4"));
    let action = |index: usize| [0.1 * index as f32, -0.5, 0.2, 0.0];
    for (index, env) in envs.iter_mut().enumerate() {
        env.reset(index as u64).unwrap();
        env.announce_step(Action::Continuous(&action(index))).unwrap();
    }
    // Neither a long request nor a dropped environment may mix up the replies under way.
    let query = GoalQuery { achieved_goal: &[0.0; 3], desired_goal: &[1.0; 3], info: &[] };
    let judged = envs[0].goal_rule().unwrap().judge_all(&[query; 20_000]).unwrap();
    assert!(judged.iter().all(|outcome| outcome.reward == -1.0));
    envs.pop();
    for (index, env) in envs.iter_mut().enumerate().rev() {
        alone.reset(index as u64).unwrap();
        let step = |env: &mut GymEnv| env.step(Action::Continuous(&action(index))).unwrap();
        assert_eq!(step(env), step(&mut alone), "{index}");
    }
}

#[test]
#[ignore = "needs Gymnasium"]
fn a_users_task_keeps_its_global_generator_to_itself() {
    let mut envs = more_than_cores(&user_id("Noisy"));
    envs.iter_mut().for_each(|env| drop(env.reset(7).unwrap()));
    let steps: Vec<_> = envs.iter_mut().map(|env| env.step(Action::Discrete(0)).unwrap()).collect();
    assert!(steps.iter().all(|step| *step == steps[0]));
}
