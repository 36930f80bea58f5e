//! The classic tasks against steps that `fixtures/record.py` recorded from Gymnasium.

use maxent_core::{Action, ActionSpace, Env};
use maxent_envs::{CartPole, MountainCar, Pendulum};
use serde_json::{Value, from_value};

/// An action, and the state, reward and termination that followed.
type Row = (Vec<f32>, Vec<f32>, f32, bool);

#[test]
fn classic_tasks_repeat_recorded_episodes() {
    let episodes: Vec<Value> =
        serde_json::from_str(include_str!("fixtures/gymnasium_steps.json")).unwrap();
    assert_eq!(episodes.len(), 6);
    for episode in episodes {
        let (task, start) = (episode["task"].as_str().unwrap(), episode["start"].clone());
        let mut env: Box<dyn Env> = match task {
            "Pendulum-v1" => Box::new(Pendulum::starting_at(from_value(start).unwrap())),
            "CartPole-v1" => Box::new(CartPole::starting_at(from_value(start).unwrap())),
            _ => Box::new(MountainCar::starting_at(from_value(start).unwrap())),
        };
        assert_eq!(episode["limit"], env.spec().max_steps.unwrap(), "{task}");
        let rows: Vec<Row> = from_value(episode["steps"].clone()).unwrap();
        for (t, (action, state, reward, terminated)) in rows.into_iter().enumerate() {
            let action = match env.spec().actions {
                ActionSpace::Continuous(_) => Action::Continuous(&action),
                _ => Action::Discrete(action[0] as usize),
            };
            let step = env.step(action).unwrap();
            assert_eq!(step.terminated, terminated, "{task}, step {t}");
            assert_eq!(step.observation.state.len(), state.len());
            let ours = step.observation.input().chain([step.reward]);
            for (ours, theirs) in ours.zip(state.into_iter().chain([reward])) {
                let close = (ours - theirs).abs() <= 2e-6 * theirs.abs().max(1.0);
                assert!(close, "{task}, step {t}: {ours} against {theirs}");
            }
        }
    }
}
