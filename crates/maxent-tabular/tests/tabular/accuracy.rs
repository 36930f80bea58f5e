//! Error bounds against known answers, and the limits of the solvers.

use maxent_core::Rng;
use maxent_tabular::*;

use crate::{Row, assert_close, assert_refused, certain, distance, random_numbers};

fn solvers() -> [fn(&Mdp, &SolveConfig) -> Result<Values>; 3] {
    [value_iteration, policy_iteration, |mdp, config| solve(mdp, config).map(|found| found.values)]
}

/// An MDP whose rewards are chosen to make random numbers its optimal values, and those values.
fn planted(states: usize, config: &SolveConfig, size: f64, ending: f64) -> (Mdp, Vec<f64>) {
    let rng = &mut Rng::new(5);
    let v = random_numbers(states, size, rng);
    let mut actions = |state: usize| -> [Row; 3] {
        let gaps = random_numbers(3, size, rng);
        [0, 1, 2].map(|action| {
            let q = v[state] + gaps[action] - soft_maximum(&gaps, config.alpha);
            let (a, b) = (rng.below(states), (state + 1) % states);
            let reward = q - config.gamma * (0.25 * v[a] + (0.75 - ending) * v[b]);
            vec![
                (0.25, a, reward, false),
                (0.75 - ending, b, reward, false),
                (ending, b, reward, true),
            ]
        })
    };
    (Mdp::from_outcomes((0..states).map(&mut actions), None).unwrap(), v)
}

#[test]
fn the_error_is_within_its_bound_and_the_bound_within_the_tolerance() {
    for (gamma, ending) in
        [(0.0, 0.0), (0.9, 0.0), (0.999, 0.0), (0.999, 1.0 / 1024.0), (1.0, 0.125)]
    {
        for size in [1e-200, 1e-9, 1.0, 1e12, 1e200] {
            for alpha in [0.0, 0.1 * size] {
                let config = SolveConfig::new(alpha, gamma);
                let (mdp, exact) = planted(12, &config, size, ending);
                for solver in solvers() {
                    let values = solver(&mdp, &config).unwrap();
                    assert_close(&values.v, &exact, values.error_bound);
                    assert!(values.error_bound <= 1e-8 * size);
                }
            }
        }
    }
}

#[test]
fn a_looser_tolerance_takes_fewer_iterations_and_policy_iteration_fewer_still() {
    for states in [50, 2100] {
        let config = SolveConfig::new(0.1, 0.95);
        let (mdp, exact) = planted(states, &config, 1.0, 0.015625);
        let tight = value_iteration(&mdp, &config).unwrap();
        let loose = value_iteration(&mdp, &SolveConfig { tolerance: 1e-3, ..config }).unwrap();
        let improved = policy_iteration(&mdp, &config).unwrap();
        assert!(improved.iterations < loose.iterations && loose.iterations < tight.iterations);
        for values in [tight, loose, improved] {
            assert_close(&values.v, &exact, values.error_bound);
        }
    }
}

#[test]
fn one_looping_state_earns_ln_2_a_step() {
    let mdp = certain(&[&[(Some(0), 0.0), (Some(0), 0.0)]]);
    for solver in solvers() {
        assert_close(&solver(&mdp, &SolveConfig::new(1.0, 0.9)).unwrap().v, &[6.931472], 1e-6);
        assert_refused(solver(&mdp, &SolveConfig::new(1.0, 1.0)), "state 0 diverges");
    }
}

#[test]
fn nothing_follows_an_ending_not_even_entropy() {
    let mdp = certain(&[&[(None, 1.0), (None, 2.0)]]);
    for gamma in [0.9, 1.0, 1.5] {
        let values = solve(&mdp, &SolveConfig::new(0.5, gamma)).unwrap().values;
        assert_eq!(values.q, [1.0, 2.0]);
        assert_close(&values.v, &[2.063464], 1e-6);
    }
}

#[test]
fn a_terminal_state_has_no_value_and_a_uniform_policy() {
    let mdp = builtin("frozen-lake").unwrap();
    for horizon in [None, Some(3)] {
        let solution = solve(&mdp, &SolveConfig { horizon, ..SolveConfig::new(1.0, 0.9) }).unwrap();
        assert_eq!((solution.values.v[5], solution.q(5)), (0.0, &[0.0; 4][..]));
        assert_eq!(solution.policy(5), [0.25; 4]);
    }
}

#[test]
fn ties_that_only_rounding_separates_share_the_probability() {
    let end = |reward| [(None, reward); 3];
    let mdp = certain(&[&[(Some(1), 0.1), (None, 0.3), (None, 0.299999)], &end(0.4)]);
    assert_eq!(solve(&mdp, &SolveConfig::new(0.0, 0.5)).unwrap().policy(0), [0.5, 0.5, 0.0]);
}

#[test]
fn a_huge_penalty_on_an_unused_action_costs_no_precision() {
    let mdp = certain(&[&[(Some(0), 1e-3), (Some(0), -1e30)]]);
    assert_close(&solve(&mdp, &SolveConfig::new(1e-4, 0.999)).unwrap().values.v, &[1.0], 1e-11);
}

#[test]
fn values_of_exactly_zero_are_found() {
    let mdp = certain(&[&[(Some(0), 0.0), (Some(0), -1.0)]]);
    let values = value_iteration(&mdp, &SolveConfig::new(0.0, 0.9)).unwrap();
    assert_eq!((values.v, values.error_bound), (vec![0.0], 0.0));
}

#[test]
fn a_periodic_mdp_converges_at_a_gamma_near_one() {
    let (mdp, gamma) = (certain(&[&[(Some(1), 1.0)], &[(Some(0), -1.0)]]), 0.9999);
    for solver in solvers() {
        let v = solver(&mdp, &SolveConfig { tolerance: 1e-10, ..SolveConfig::new(0.0, gamma) })
            .unwrap()
            .v;
        assert_close(&v, &[1.0 / (1.0 + gamma), -1.0 / (1.0 + gamma)], 1e-10);
    }
}

#[test]
fn a_poor_first_policy_does_not_spoil_the_precision() {
    // The greedy first policy loses 1 a step for ever; the best pays 2 once.
    let mdp = certain(&[&[(Some(0), -1.0), (Some(1), -2.0)], &[(Some(0), 0.0), (Some(1), 0.0)]]);
    let config = SolveConfig { tolerance: 1e-6, ..SolveConfig::new(0.0, 1.0 - 1e-8) };
    assert_close(&solve(&mdp, &config).unwrap().values.v, &[-2.0, 0.0], 1e-6);
}

#[test]
fn what_f64_cannot_prove_or_hold_is_refused() {
    let mdp = Mdp::random(20, 2, 3, &mut Rng::new(0)).unwrap();
    let huge = certain(&[&[(Some(0), 1e308), (None, 0.0)]]);
    for solver in solvers() {
        assert_refused(solver(&mdp, &SolveConfig::new(0.1, 1.0 - 1e-12)), "f64 cannot prove");
        let config = SolveConfig { tolerance: 1e-18, ..SolveConfig::new(0.1, 0.9) };
        assert_refused(solver(&mdp, &config), "f64 cannot prove a relative error of 1e-18");
        assert_refused(solver(&huge, &SolveConfig::new(0.1, 0.9)), "state 0 overflows");
    }
    assert_refused(backward_induction(&mdp, 0.1, 10.0, 400), "overflows");
}

#[test]
fn bad_settings_and_policies_are_refused() {
    let (mdp, good) = (builtin("frozen-lake").unwrap(), SolveConfig::new(0.1, 0.9));
    for (config, words) in [
        (SolveConfig { alpha: -0.5, ..good }, "`alpha` is -0.5"),
        (SolveConfig { alpha: f64::INFINITY, ..good }, "`alpha` is inf"),
        (SolveConfig { gamma: f64::NAN, ..good }, "`gamma` is NaN"),
        (SolveConfig { tolerance: 0.0, ..good }, "`tolerance` is 0"),
        (SolveConfig { horizon: Some(4_000_000), ..good }, "`horizon` is 4000000"),
        (SolveConfig { horizon: Some(usize::MAX), ..good }, "4 GiB"),
    ] {
        assert_refused(solve(&mdp, &config), words);
        assert_refused(objective(&mdp, &[0.25; 64], &config), words);
    }
    assert_refused(evaluate(&mdp, &[0.25; 60], &good), "the policy has 60 numbers");
    assert_refused(evaluate(&mdp, &[0.5; 64], &good), "state 0: the probabilities sum to 2");
    assert_refused(optimality_operator(&mdp, &[f64::NAN; 64], 0.1, 0.9), "NaN at state 0");
    assert_refused(Mdp::random(1 << 40, 1 << 40, 2, &mut Rng::new(0)), "states * actions");
    assert_refused(Mdp::random(3, 2, 4, &mut Rng::new(0)), "`branching` is 4");
}

#[test]
fn results_do_not_depend_on_the_number_of_threads() {
    let mdp = Mdp::random(30_000, 4, 3, &mut Rng::new(0)).unwrap();
    let config = SolveConfig::new(0.1, 0.5);
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| solve(&mdp, &config).unwrap())
    });
    assert!(one.values == three.values && one.objective == three.objective);
    let again = optimality_operator(&mdp, &one.values.q, config.alpha, config.gamma).unwrap();
    assert!(distance(&again, &one.values.q) <= one.values.error_bound);
}
