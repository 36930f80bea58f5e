//! The built-in MDPs, and MDPs as tasks.

use std::sync::Arc;

use maxent_core::{Action, Env};
use maxent_tabular::*;

use crate::{Row, assert_close, assert_refused};

#[derive(serde::Deserialize)]
struct Recorded {
    outcomes: Vec<Vec<Row>>,
    initial: Vec<f64>,
}

#[test]
fn the_built_in_mdps_have_gymnasiums_tables() {
    let recordings =
        [include_str!("../data/frozen-lake.json"), include_str!("../data/cliff-walk.json")];
    let terminals: [&[usize]; 2] = [&[5, 7, 11, 12, 15], &[47]];
    for ((name, recording), terminal) in NAMES.into_iter().zip(recordings).zip(terminals) {
        let Recorded { outcomes, initial } = serde_json::from_str(recording).unwrap();
        let mdp = builtin(name).unwrap();
        assert_eq!((mdp.initial(), mdp.actions()), (&initial[..], 4));
        for (state, actions) in outcomes.iter().enumerate() {
            assert_eq!(mdp.is_terminal(state), terminal.contains(&state));
            for (action, row) in actions.iter().enumerate().filter(|_| !mdp.is_terminal(state)) {
                assert_eq!(mdp.outcomes(state, action).count(), row.len());
                for (ours, &theirs) in mdp.outcomes(state, action).zip(row) {
                    assert_close(&[ours.probability], &[theirs.0], 1e-15);
                    assert_eq!(Outcome { probability: theirs.0, ..ours }, theirs.into());
                }
            }
        }
    }
    assert!(builtin("taxi").is_none());
}

#[test]
fn reachable_states_leave_out_the_cliff_and_the_goal() {
    assert_eq!(builtin("cliff-walk").unwrap().reachable_states(), Vec::from_iter(0..=36));
    let lake = builtin("frozen-lake").unwrap();
    assert_eq!(lake.reachable_states(), [0, 1, 2, 3, 4, 6, 8, 9, 10, 13, 14]);
}

#[test]
fn without_an_initial_distribution_only_idle_end_states_are_terminal() {
    let table = [[[(1.0, 1, 1.0, true)]], [[(1.0, 1, 0.0, true)]], [[(1.0, 2, 5.0, true)]]];
    let mdp = Mdp::from_outcomes(table, None).unwrap();
    assert_eq!(mdp.initial(), [0.5, 0.0, 0.5]);
}

#[test]
fn a_bad_table_is_refused_by_state_and_action() {
    let with = |outcome| Mdp::from_outcomes([[[(1.0, 0, 0.0, false)], [outcome]]], None);
    assert_refused(with((f64::NAN, 0, 0.0, false)), "state 0, action 1: the probability");
    assert_refused(with((1.0, 0, f64::INFINITY, false)), "state 0, action 1: a reward is inf");
    assert_refused(with((1.0, usize::MAX, 0.0, true)), "state 0, action 1: next state");
    assert_refused(Mdp::from_outcomes(Vec::<Vec<Row>>::new(), None), "no states");
}

#[test]
fn an_episode_ends_at_the_goal_or_is_cut_at_the_limit() {
    let mdp = Arc::new(builtin("cliff-walk").unwrap());
    let shortest = [[0].as_slice(), &[1; 11], &[2]].concat();
    for (max_steps, last_state) in [(20, 47), (3, 26)] {
        let mut env = MdpEnv::new(mdp.clone(), max_steps);
        assert!(env.step(Action::Discrete(0)).is_err());
        assert_eq!(env.reset(0).unwrap(), env.observation(36));
        assert!(env.step(Action::Discrete(4)).is_err());
        let mut steps: Vec<_> =
            shortest.iter().map_while(|&a| env.step(Action::Discrete(a)).ok()).collect();

        assert_eq!(steps.len(), max_steps.min(13));
        let last = steps.pop().unwrap();
        assert!(steps.iter().all(|step| step.reward == -1.0 && !step.ends_episode()));
        assert_eq!((last.terminated, last.truncated), (max_steps == 20, max_steps == 3));
        assert_eq!(last.observation.state[last_state], 1.0);
        env.spec().check_step(&last).unwrap();
    }
}

#[test]
fn an_episode_depends_only_on_its_seed_and_actions() {
    let mut env = MdpEnv::new(Arc::new(builtin("frozen-lake").unwrap()), 30);
    let mut episode = |seed| -> Vec<_> {
        env.reset(seed).unwrap();
        std::iter::from_fn(|| env.step(Action::Discrete(3)).ok()).collect()
    };
    let first = episode(1);
    assert_ne!(episode(2), first);
    assert_eq!(episode(1), first);
}
