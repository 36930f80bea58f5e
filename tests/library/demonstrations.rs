//! Recorded episodes beside a run's own.

use maxent::{Demonstration, TrainError, Trainer, train::Evaluator};

use crate::support::*;

/// Two episodes of an untrained policy.
fn recorded(name: &str) -> Vec<Demonstration> {
    let (trainer, mut task) = (start(built_in(name), ""), built_in(name));
    let config = trainer.config();
    let mut evaluator = Evaluator::new(&mut task, &config.eval, config.time_limit, 0).unwrap();
    evaluator.demonstrate(&trainer.policy().unwrap()).unwrap().1
}

fn started(name: &str, changes: &str, episodes: Vec<Demonstration>) -> Result<Trainer, TrainError> {
    let task = built_in(name);
    let config = tiny(&task, changes);
    Trainer::builder(task, &cpu()).demonstrations(episodes).start(config)
}

#[test]
fn they_are_never_evicted_and_a_run_resumes_exactly_without_them() {
    for name in ["push", "bit-flip-6"] {
        let [mut whole, mut pieces] =
            [(); 2].map(|()| started(name, "capacity = 120", recorded(name)).unwrap());
        step_to(&mut whole, 400);
        for stop in (0..=400).step_by(16) {
            step_to(&mut pieces, stop);
            pieces = reopened(&mut pieces, built_in(name));
        }
        assert_eq!(pieces.replay().demonstrations().len(), 2);
        assert!(checkpoint_bytes(&mut pieces) == checkpoint_bytes(&mut whole), "{name}");
    }
}

#[test]
fn actions_come_in_the_tasks_units() {
    let mut episodes = recorded("pendulum");
    episodes[0].steps[0].0 = vec![-1.0];
    let trainer = started("pendulum", "", episodes).unwrap();
    assert_eq!(trainer.replay().demonstrations()[0].action(0), [-0.5]);
}

#[test]
fn one_that_the_task_could_not_have_given_is_refused_by_name() {
    let refused = |name: &str, spoil: fn(&mut Demonstration), cause: &str| {
        let mut episodes = recorded(name);
        spoil(&mut episodes[1]);
        assert_names(started(name, "", episodes.clone()), "demonstration 1 ");
        assert_names(started(name, "", episodes), cause);
    };
    refused("pendulum", |one| one.steps[3].0[0] = 2.1, "at step 3, the action [2.1]");
    refused("pendulum", |one| one.steps[3].0[0] = f32::NAN, "the action [NaN]");
    refused("pendulum", |one| one.steps[3].0.clear(), "the action []");
    refused("pendulum", |one| one.steps[3].1.reward = f32::NAN, "NaN");
    refused("pendulum", |one| one.steps[3].1.terminated = true, "terminates");
    refused("pendulum", |one| one.first.state.push(0.0), "4");
    refused("pendulum", |one| one.steps.clear(), "no steps");
    refused("cartpole", |one| one.steps[0].0[0] = 2.0, "2 choices");
    refused("cartpole", |one| one.steps[0].0[0] = 0.5, "2 choices");
    assert_names(started("pendulum", "capacity = 399", recorded("pendulum")), "400 demonstrated");
}
