//! The properties of maximum-entropy RL, on seeded random MDPs.

use std::sync::Arc;

use maxent_core::{Action, Env, Rng};
use maxent_tabular::*;

use crate::{assert_close, distance, for_random_mdps, random_numbers, random_policy};

fn random_config(rng: &mut Rng) -> SolveConfig {
    SolveConfig::new(rng.between(0.01, 2.0), rng.between(0.3, 0.9))
}

fn policy_for(mdp: &Mdp, rng: &mut Rng) -> Vec<f64> {
    random_policy(mdp.states(), mdp.actions(), rng)
}

fn q_for(mdp: &Mdp, rng: &mut Rng) -> Vec<f64> {
    random_numbers(mdp.states() * mdp.actions(), 10.0, rng)
}

#[test]
fn entropy_lies_between_a_certain_and_a_uniform_choice() {
    let rng = &mut Rng::new(0);
    for actions in 2..50 {
        let most = (actions as f64).ln();
        assert!((1e-9..most).contains(&entropy(&random_policy(1, actions, rng))));
        assert_close(&[entropy(&vec![1.0 / actions as f64; actions])], &[most], 1e-13);
    }
    assert_eq!(entropy(&[0.0, 1.0, 0.0]), 0.0);
}

#[test]
fn the_soft_maximum_exceeds_the_maximum_by_at_most_alpha_ln_actions() {
    let rng = &mut Rng::new(1);
    for _ in 0..2000 {
        let (actions, alpha) = (1 + rng.below(9), 10f64.powf(rng.between(-6.0, 6.0)));
        let q = random_numbers(actions, 10f64.powf(rng.between(-6.0, 6.0)), rng);
        let maximum = q.iter().copied().fold(f64::MIN, f64::max);
        let soft = soft_maximum(&q, alpha);
        assert!(maximum <= soft && soft <= maximum + alpha * (actions as f64).ln());
    }
}

#[test]
fn the_soft_maximum_is_the_best_soft_value_and_the_soft_policy_attains_it() {
    let rng = &mut Rng::new(2);
    for _ in 0..2000 {
        let (actions, alpha) = (2 + rng.below(8), rng.between(0.01, 3.0));
        let q = random_numbers(actions, 5.0, rng);
        let best = soft_maximum(&q, alpha);
        assert_close(&[soft_value(&q, &soft_policy(&q, alpha), alpha)], &[best], 1e-13);
        assert!(soft_value(&q, &random_policy(1, actions, rng), alpha) < best);
    }
}

#[test]
fn both_operators_contract_by_gamma() {
    for_random_mdps(|mdp, rng| {
        let SolveConfig { alpha, gamma, .. } = random_config(rng);
        let (policy, a) = (policy_for(mdp, rng), q_for(mdp, rng));
        let expect = |q: &[f64]| expectation_operator(mdp, &policy, q, alpha, gamma).unwrap();
        let optimise = |q: &[f64]| optimality_operator(mdp, q, alpha, gamma).unwrap();
        // A constant shift is the worst case, which meets the bound unless episodes end.
        for b in [q_for(mdp, rng), a.iter().map(|q| q + 1.0).collect()] {
            let bound = gamma * distance(&a, &b) + 1e-13;
            assert_close(&expect(&a), &expect(&b), bound);
            assert_close(&optimise(&a), &optimise(&b), bound);
        }
    });
}

#[test]
fn each_operator_leads_from_anywhere_to_the_fixed_point_that_the_solvers_find() {
    for_random_mdps(|mdp, rng| {
        let config @ SolveConfig { alpha, gamma, .. } = random_config(rng);
        let (policy, mut of_policy, mut optimal) =
            (policy_for(mdp, rng), q_for(mdp, rng), q_for(mdp, rng));
        for _ in 0..350 {
            of_policy = expectation_operator(mdp, &policy, &of_policy, alpha, gamma).unwrap();
            optimal = optimality_operator(mdp, &optimal, alpha, gamma).unwrap();
        }
        assert_close(&evaluate(mdp, &policy, &config).unwrap().q, &of_policy, 1e-11);
        assert_close(&solve(mdp, &config).unwrap().values.q, &optimal, 1e-11);
        for solver in [value_iteration, policy_iteration] {
            let values = solver(mdp, &config).unwrap();
            assert_close(&values.q, &optimal, values.error_bound + 1e-13);
        }
    });
}

#[test]
fn the_optimal_policy_is_exp_of_its_advantage_and_no_policy_beats_it() {
    for_random_mdps(|mdp, rng| {
        for horizon in [None, Some(rng.below(6))] {
            let config = SolveConfig { horizon, ..random_config(rng) };
            let Values { q, v, policy, .. } = solve(mdp, &config).unwrap().values;
            let advantage = |pair: usize| q[pair] - v[pair / mdp.actions()];
            let expected: Vec<f64> =
                (0..q.len()).map(|pair| (advantage(pair) / config.alpha).exp()).collect();
            assert_close(&policy, &expected, 1e-11);
            assert_close(&evaluate(mdp, &policy, &config).unwrap().v, &v, 1e-11);

            for share in [1.0, 0.01] {
                let other = random_policy(v.len(), mdp.actions(), rng);
                let mix: Vec<f64> =
                    policy.iter().zip(other).map(|(p, o)| p + share * (o - p)).collect();
                let worse = evaluate(mdp, &mix, &config).unwrap().v;
                assert!(worse.iter().zip(&v).all(|(worse, best)| *worse <= best + 1e-11));
            }
        }
    });
}

#[test]
fn a_vanishing_temperature_gives_ordinary_value_iteration() {
    for_random_mdps(|mdp, _| {
        let gamma = 0.8;
        let mut ordinary = vec![0.0; mdp.states()];
        for _ in 0..200 {
            let q = |state, action| -> f64 {
                let later = |o: Outcome| if o.terminated { 0.0 } else { ordinary[o.next_state] };
                mdp.outcomes(state, action)
                    .map(|o| o.probability * (o.reward + gamma * later(o)))
                    .sum()
            };
            let best =
                |state| (0..mdp.actions()).map(|action| q(state, action)).fold(f64::MIN, f64::max);
            ordinary = (0..mdp.states()).map(best).collect();
        }
        for alpha in [0.1, 1e-3, 1e-6, 1e-300, 0.0] {
            let v = solve(mdp, &SolveConfig::new(alpha, gamma)).unwrap().values.v;
            assert_close(
                &v,
                &ordinary,
                alpha * (mdp.actions() as f64).ln() / (1.0 - gamma) + 1e-12,
            );
        }
    });
}

#[test]
fn a_horizon_runs_the_operators_backwards_from_the_reward() {
    for_random_mdps(|mdp, rng| {
        let (alpha, gamma, horizon) = (rng.between(0.0, 1.0), rng.between(0.5, 1.2), rng.below(6));
        let (config, policy) = (SolveConfig::new(alpha, gamma), policy_for(mdp, rng));
        let optimal = backward_induction(mdp, alpha, gamma, horizon).unwrap().q;
        let given =
            evaluate(mdp, &policy, &SolveConfig { horizon: Some(horizon), ..config }).unwrap().q;

        let pairs = policy.len();
        let rewards: Vec<f64> =
            (0..pairs).map(|i| mdp.reward(i / mdp.actions(), i % mdp.actions())).collect();
        assert_eq!(
            (&optimal[horizon * pairs..], &given[horizon * pairs..]),
            (&rewards[..], &rewards[..])
        );
        let at = |q: &[f64], step: usize| q[step * pairs..][..pairs].to_vec();
        for step in 0..horizon {
            let earlier = optimality_operator(mdp, &at(&optimal, step + 1), alpha, gamma);
            assert_close(&at(&optimal, step), &earlier.unwrap(), 1e-13);
            let earlier = expectation_operator(mdp, &policy, &at(&given, step + 1), alpha, gamma);
            assert_close(&at(&given, step), &earlier.unwrap(), 1e-13);
        }
    });
}

#[test]
fn a_long_horizon_approaches_no_horizon() {
    for_random_mdps(|mdp, rng| {
        let config = random_config(rng);
        let limited = backward_induction(mdp, config.alpha, config.gamma, 350).unwrap();
        assert_close(&limited.v[..mdp.states()], &solve(mdp, &config).unwrap().values.v, 1e-11);
    });
}

#[test]
fn the_objective_is_the_start_value_and_splits_into_return_and_entropy() {
    for_random_mdps(|mdp, rng| {
        for horizon in [None, Some(4)] {
            let config = SolveConfig { horizon, ..random_config(rng) };
            let Solution { values, objective: reported, .. } = solve(mdp, &config).unwrap();
            let parts = objective(mdp, &values.policy, &config).unwrap();
            let numbers = |o: Objective| [o.total, o.expected_return, o.entropy];
            assert_close(&numbers(parts), &numbers(reported), 1e-11);

            let plain =
                evaluate(mdp, &values.policy, &SolveConfig { alpha: 0.0, ..config }).unwrap();
            let at_start = |v: &[f64]| mdp.initial().iter().zip(v).map(|(p, v)| p * v).sum();
            assert_close(&numbers(parts)[..2], &[at_start(&values.v), at_start(&plain.v)], 1e-11);
        }
    });
}

/// One episode's Σ γᵗ (r − α ln π).
fn roll_out(env: &mut MdpEnv, policy: &[f64], config: &SolveConfig, rng: &mut Rng) -> f64 {
    let mut observation = env.reset(rng.seed()).unwrap();
    let actions = policy.len() / observation.state.len();
    let (mut sum, mut discount) = (0.0, 1.0);
    loop {
        let state = observation.state.iter().position(|&x| x == 1.0).unwrap();
        let (row, mut left) = (&policy[state * actions..][..actions], rng.uniform());
        let action = row.iter().position(|p| {
            left -= p;
            left < 0.0
        });
        let action = action.unwrap_or(actions - 1);
        let step = env.step(Action::Discrete(action)).unwrap();
        sum += discount * (f64::from(step.reward) - config.alpha * row[action].ln());
        if step.ends_episode() {
            return sum;
        }
        (observation, discount) = (step.observation, discount * config.gamma);
    }
}

#[test]
fn rollouts_estimate_the_objective() {
    const EPISODES: usize = 1500;
    for_random_mdps(|mdp, rng| {
        for (horizon, gamma, max_steps) in [(None, 0.6, 30), (Some(3), 1.0, 4)] {
            let config = SolveConfig { horizon, gamma, ..random_config(rng) };
            let policy = policy_for(mdp, rng);
            let mut env = MdpEnv::new(Arc::new(mdp.clone()), max_steps);
            let sums: Vec<f64> =
                (0..EPISODES).map(|_| roll_out(&mut env, &policy, &config, rng)).collect();
            let mean = sums.iter().sum::<f64>() / EPISODES as f64;
            let standard_error =
                sums.iter().map(|sum| (sum - mean).powi(2)).sum::<f64>().sqrt() / EPISODES as f64;

            let v = evaluate(mdp, &policy, &config).unwrap().v;
            let exact = mdp.initial().iter().zip(v).map(|(p, v)| p * v).sum();
            assert_close(&[mean], &[exact], 4.0 * standard_error + 1e-5);
        }
    });
}
