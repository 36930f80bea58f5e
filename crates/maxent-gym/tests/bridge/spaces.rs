use maxent_core::{Action, ActionSpace, Env, EnvSpec};
use maxent_gym::{GymConfig, GymEnv};

use crate::{assert_fails, spawn, started, user_id};

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn cartpole_has_its_spec_and_gymnasiums_own_start() {
    // The thread that spawned it is gone before it is used.
    let mut env = std::thread::spawn(|| spawn("CartPole-v1")).join().unwrap();
    let actions = ActionSpace::Discrete(2);
    assert_eq!(env.spec(), EnvSpec { state_dim: 4, goal_dim: 0, actions, max_steps: Some(500) });
    assert!(env.goal_rule().is_none());
    // NumPy's default_rng(0) begins with 0.63696169, and starts are uniform within ±0.05.
    assert_eq!(env.reset(0).unwrap().state[0], 0.013696169);
    let step = env.step(Action::Discrete(1)).unwrap();
    assert_eq!((step.reward, step.success, step.info.len()), (1.0, None, 0));
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn a_time_limit_truncates_and_any_seed_fixes_the_global_generator() {
    let mut env = spawn(&user_id("Noisy"));
    let first = env.reset(u64::MAX).unwrap();
    for t in 1..=20 {
        let step = env.step(Action::Discrete(0)).unwrap();
        assert_eq!((step.terminated, step.truncated), (false, t == 20));
    }
    assert_ne!(env.reset(1).unwrap(), first);
    assert_eq!(env.reset(u64::MAX).unwrap(), first);
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn discrete_spaces_are_counted_from_their_start() {
    let mut env = started("Shifted");
    let step = env.step(Action::Discrete(0)).unwrap();
    assert_eq!((step.observation.state, step.reward), (vec![1.0, 0.0, 0.0], -1.0));
    assert_eq!(env.step(Action::Discrete(2)).unwrap().success, Some(true));
    assert_fails(env.step(Action::Discrete(3)), &["is not in Discrete(3, start=-1)"]);
    assert_fails(env.step(Action::Discrete(4)), &["one of 4 actions"]);
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn boxes_keep_their_shape_type_and_bounds() {
    let step = started("Grid").step(Action::Continuous(&[0.2, 1.7, 3.0, 9.0])).unwrap();
    assert_eq!(step.observation.state, [0.0, 3.0, 2.0, 9.0]);
    // 0.1 in 32 bits is above 0.1 in 64.
    assert_eq!(started("Precise").step(Action::Continuous(&[0.1])).unwrap().reward, 1.0);
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn nested_observations_flatten_in_the_order_of_their_space() {
    let state = spawn(&user_id("Nested")).reset(0).unwrap().state;
    assert_eq!(state, [0.0, 1.0, 1.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 7.0]);
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn unsupported_tasks_are_refused_with_the_reason() {
    for (class, reason) in [
        ("Sequences", "do not flatten"),
        ("Huge", "over the limit of 1048576"),
        ("Mixed", "mix continuous parts (`action.force`) with discrete ones (`action.gear`)"),
        ("Unbounded", "bounds [-inf, inf]"),
    ] {
        assert_fails(GymEnv::spawn(&user_id(class), &GymConfig::default()), &[class, reason]);
    }
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn fields_are_named_in_the_order_of_the_input() {
    let layout = |class| spawn(&user_id(class)).layout().unwrap().to_string();
    assert_eq!(layout("Nested"), "a.0 0..2 (one-hot), a.1 2..4, b 4..9 (one-hot), c 9..10");
    assert_eq!(layout("Single"), "observation 0..2, achieved_goal 2..4, desired_goal 4..6");
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn what_a_constructor_draws_is_the_same_in_every_copy() {
    let [one, other] = [(); 2].map(|()| spawn(&user_id("DrawnOnce")).reset(0).unwrap().state);
    assert_eq!(one, other);
    assert!(one.windows(2).all(|pair| pair[0] != pair[1]), "{one:?}");
}
