//! γ = 1 and above.

use maxent_core::Rng;
use maxent_tabular::{Divergence::*, *};

use crate::{Row, assert_close, certain};

fn undiscounted(mdp: &Mdp, alpha: f64) -> Result<Solution<'_>> {
    solve(mdp, &SolveConfig::new(alpha, 1.0))
}

fn divergence(mdp: &Mdp, alpha: f64, gamma: f64) -> (usize, Divergence) {
    match solve(mdp, &SolveConfig::new(alpha, gamma)) {
        Err(Error::Diverges { state, cause }) => (state, cause),
        other => panic!("expected divergence, got {other:?}"),
    }
}

#[test]
fn the_cliff_walk_takes_13_steps_until_entropy_pays_for_wandering() {
    let mdp = builtin("cliff-walk").unwrap();
    assert_close(&[undiscounted(&mdp, 0.0).unwrap().values.v[36]], &[-13.0], 1e-12);
    for alpha in [0.1, 0.7] {
        let limit = backward_induction(&mdp, alpha, 1.0, 3000).unwrap();
        assert_close(&undiscounted(&mdp, alpha).unwrap().values.v, &limit.v[..48], 1e-10);
    }
    assert_eq!(divergence(&mdp, 1.0, 1.0), (0, Gains));
}

#[test]
fn the_frozen_lake_is_crossed_14_times_in_17_by_a_policy_that_does_not_idle() {
    let (mdp, config) = (builtin("frozen-lake").unwrap(), SolveConfig::new(0.0, 1.0));
    for solver in [value_iteration, policy_iteration] {
        let values = solver(&mdp, &config).unwrap();
        assert_close(&values.v[..1], &[14.0 / 17.0], values.error_bound);
        assert_close(&evaluate(&mdp, &values.policy, &config).unwrap().v, &values.v, 1e-10);
    }
}

#[test]
fn waiting_for_free_diverges_with_any_entropy_bonus() {
    assert_eq!(divergence(&builtin("frozen-lake").unwrap(), 1e-3, 1.0), (0, Lingers));
}

#[test]
fn a_loop_converges_just_while_its_cost_exceeds_its_entropy() {
    let mdp = certain(&[&[(Some(0), -1.0), (Some(0), -1.0), (None, 0.0)]]);
    let critical = 1.0 / 2f64.ln();
    let alpha = 0.9999 * critical;
    let exact = -alpha * (1.0 - 2.0 * (-1.0 / alpha).exp()).ln();
    assert_close(&undiscounted(&mdp, alpha).unwrap().values.v, &[exact], 1e-9);
    assert_eq!(divergence(&mdp, 1.000001 * critical, 1.0), (0, Gains));
}

#[test]
fn a_cycle_is_judged_by_its_whole_reward() {
    let cycle = |back| certain(&[&[(Some(1), 1.0), (None, 0.0)], &[(Some(0), back), (None, 0.0)]]);
    assert_close(&undiscounted(&cycle(-1.5), 0.0).unwrap().values.v, &[1.0, 0.0], 1e-14);
    assert_eq!(divergence(&cycle(-0.999), 0.0, 1.0), (0, Gains));
    assert_eq!(divergence(&cycle(-1.0), 0.0, 1.0), (0, Oscillates));
}

#[test]
fn a_trap_that_costs_is_named() {
    let mdp = certain(&[&[(Some(1), 0.0), (None, 0.0)], &[(Some(1), -1.0), (Some(1), -2.0)]]);
    assert_eq!(divergence(&mdp, 0.0, 1.0), (1, Loses));
    assert_eq!(divergence(&mdp, 0.1, 1.0), (1, Loses));
}

#[test]
fn an_absorbing_state_that_pays_nothing_is_worth_nothing() {
    let mdp = certain(&[&[(Some(1), 2.0), (Some(1), 1.0)], &[(Some(1), 0.0), (Some(1), 0.0)]]);
    let Solution { values, objective, .. } = undiscounted(&mdp, 0.0).unwrap();
    assert_close(&values.v, &[2.0, 0.0], 1e-14);
    assert_eq!((objective.expected_return, objective.entropy), (2.0, f64::INFINITY));
}

#[test]
fn a_free_loop_does_not_keep_a_reward_whose_price_comes_later() {
    // Plain value iteration from 0 would settle on 1 for state 0.
    let mdp = certain(&[&[(Some(0), 0.0), (Some(1), 1.0)], &[(None, -3.0), (None, -3.0)]]);
    assert_close(&undiscounted(&mdp, 0.0).unwrap().values.v, &[0.0, -3.0], 1e-14);
}

#[test]
fn a_loop_that_costs_almost_nothing_is_still_left() {
    let mdp = certain(&[&[(Some(0), -1e-9), (None, -1.0)]]);
    assert_close(&undiscounted(&mdp, 0.0).unwrap().values.v, &[-1.0], 1e-12);
    // Plain sweeps would need a billion steps to see it, and say so.
    let sweeps = value_iteration(&mdp, &SolveConfig::new(0.0, 1.0));
    assert!(matches!(sweeps, Err(Error::Unsettled { .. })), "{sweeps:?}");
}

#[test]
fn short_episodes_are_solved_however_near_gamma_is_to_one() {
    let mdp = builtin("cliff-walk").unwrap();
    let values = value_iteration(&mdp, &SolveConfig::new(0.0, 1.0 - 1e-14)).unwrap();
    assert_close(&[values.v[36]], &[-13.0], 1e-11);
}

#[test]
fn gamma_above_one_needs_an_mdp_without_cycles() {
    let path = certain(&[&[(Some(1), 1.0)], &[(Some(2), 1.0)], &[(None, 1.0)]]);
    let solution = solve(&path, &SolveConfig::new(0.3, 2.0)).unwrap();
    assert_close(&solution.values.v, &[7.0, 3.0, 1.0], 1e-14);
    let ring = certain(&[&[(Some(1), 1.0)], &[(Some(2), 1.0)], &[(Some(1), 1.0)]]);
    assert_eq!(divergence(&ring, 0.0, 1.01), (1, Compounds));
}

#[test]
fn a_very_long_chain_is_analysed_without_recursion() {
    const LAST: usize = 100_000;
    let actions = |state: usize| -> [Row; 2] {
        let walk = [state.saturating_sub(1), LAST.min(state + 1)];
        let walk = walk.map(|next| (0.5, next, -1.0, state == 0));
        [walk.to_vec(), vec![(1.0, state, if state == LAST { 1.0 } else { -1.0 }, false)]]
    };
    let mdp = Mdp::from_outcomes((0..=LAST).map(actions), None).unwrap();
    assert_eq!(divergence(&mdp, 0.0, 1.0), (LAST, Gains));
    assert_eq!(divergence(&mdp, 0.0, 1.5), (0, Compounds));
}

/// Small whole rewards make free loops, traps and ties common.
#[test]
fn the_verdict_and_the_values_are_the_limit_of_discounting() {
    let (mut solved, mut refused) = (0, 0);
    for seed in 0..600 {
        let rng = &mut Rng::new(seed);
        let states = 1 + rng.below(5);
        let mut row = || -> Row {
            let (count, reward) = (1 + rng.below(2), [-2.0, -1.0, 0.0, 0.0, 1.0][rng.below(5)]);
            (0..count)
                .map(|_| (1.0 / count as f64, rng.below(states), reward, rng.below(5) == 0))
                .collect()
        };
        let table: Vec<[Row; 2]> = (0..states).map(|_| [row(), row()]).collect();
        let mdp = Mdp::from_outcomes(table, Some(vec![1.0 / states as f64; states])).unwrap();
        let alpha = [0.0, 0.3][seed as usize % 2];
        let [far, near] = [1e-6, 1e-8].map(|gap| {
            let config = SolveConfig { tolerance: 0.1, ..SolveConfig::new(alpha, 1.0 - gap) };
            solve(&mdp, &config).unwrap().values.v
        });
        match undiscounted(&mdp, alpha) {
            Ok(solution) => {
                assert_close(&solution.values.v, &near, 1e-4);
                solved += 1;
            }
            Err(Error::Diverges { state, cause }) => {
                let growth = near[state] - far[state];
                match cause {
                    Gains | Lingers => assert!(growth > 0.1, "seed {seed}"),
                    _ => assert!(cause == Oscillates || growth < -1e3, "seed {seed}"),
                }
                refused += 1;
            }
            Err(error) => panic!("seed {seed}: {error}"),
        }
    }
    assert!(solved > 150 && refused > 150, "{solved} solved, {refused} refused");
}
