//! What holds for every built-in task.

use maxent_core::{Action, ActionSpace, Rng, Shape, check_env};
use maxent_envs::{NAMES, make, summary};

fn refusal(name: &str) -> String {
    make(name).err().unwrap().to_string()
}

#[test]
fn an_unknown_name_suggests_the_nearest() {
    assert!(refusal("Pendulum-v1").contains("did you mean `pendulum`?"));
    assert!(refusal("bit-flip-many").contains("did you mean `bit-flip`?"));
    assert!(refusal("xyz").contains("push, slide"));
    assert_eq!(summary("xyz"), None);
}

#[test]
fn every_picture_fits_the_unit_square_and_moves() {
    for name in NAMES {
        let mut env = make(name).unwrap();
        let (actions, mut rng, mut scaled) = (env.spec().actions, Rng::new(0), Vec::new());
        let mut action = vec![0.0; actions.dim()];
        env.reset(0).unwrap();
        let first = env.draw();
        loop {
            for shape in env.draw() {
                let points = match shape {
                    Shape::Circle { centre, .. } => [centre, centre],
                    Shape::Line { from, to, .. } => [from, to],
                };
                assert!(points.as_flattened().iter().all(|at| (0.0..=1.0).contains(at)), "{name}");
            }
            actions.sample(&mut rng, &mut action);
            if env.step(actions.to_task_units(&action, &mut scaled)).unwrap().ends_episode() {
                break;
            }
        }
        assert_ne!(env.draw(), first, "{name}");
    }
}

#[test]
fn wrong_actions_are_refused() {
    for name in NAMES {
        let mut env = make(name).unwrap();
        env.reset(0).unwrap();
        let nan = vec![f32::NAN; env.spec().actions.dim()];
        for action in [Action::Continuous(&nan), Action::Continuous(&[]), Action::Discrete(20)] {
            assert!(env.step(action).is_err(), "{name} took {action:?}");
        }
    }
}

#[test]
fn bit_flip_comes_in_sizes_up_to_its_limit() {
    assert_eq!(make("bit-flip").unwrap().spec().actions, ActionSpace::Discrete(20));
    assert_eq!(make("bit-flip-7").unwrap().spec().max_steps, Some(7));
    assert_eq!(summary("bit-flip-7"), summary("bit-flip"));
    for name in ["bit-flip-1", "bit-flip-1025", "bit-flip-99999999999"] {
        assert!(refusal(name).contains("from 2 to 1024"), "{name}");
    }
}

#[test]
fn bit_flip_starts_unsolved_and_ends_with_the_last_wrong_bit() {
    let mut env = make("bit-flip-3").unwrap();
    for seed in 0..100 {
        let first = env.reset(seed).unwrap();
        let wrong: Vec<_> = (0..3).filter(|&i| first.state[i] != first.desired_goal[i]).collect();
        let last = *wrong.last().unwrap();
        for bit in wrong {
            let step = env.step(Action::Discrete(bit)).unwrap();
            let expected = if bit == last { (0.0, true) } else { (-1.0, false) };
            assert_eq!((step.reward, step.terminated), expected);
        }
    }
}

#[test]
fn every_task_has_a_summary_and_passes_the_checker() {
    for name in NAMES.iter().chain(&["bit-flip-2", "bit-flip-4"]) {
        assert!(summary(name).is_some(), "{name}");
        assert_eq!(check_env(make(name).unwrap().as_mut()), Ok(()), "{name}");
    }
}

#[test]
fn every_task_takes_another_time_limit_and_keeps_it_over_resets() {
    for name in NAMES {
        let mut env = make(name).unwrap();
        assert_eq!((env.set_time_limit(2), env.spec().max_steps), (Ok(true), Some(2)), "{name}");
        let (space, mut scaled) = (env.spec().actions, Vec::new());
        let action = space.to_task_units(&vec![0.0; space.dim()], &mut scaled);
        for seed in 0..2 {
            env.reset(seed).unwrap();
            assert_eq!(
                [(); 2].map(|()| env.step(action).unwrap().truncated),
                [false, true],
                "{name}"
            );
        }
    }
}
