//! The MEP formulas: values worked out by hand, and properties on seeded random distributions.

use std::f64::consts::LN_2;

use maxent_core::Rng;
use maxent_density::formulas::*;

/// Distributions from nearly flat to sharply peaked, each with returns from 0 to 10.
fn cases() -> impl Iterator<Item = (Vec<f64>, Vec<f64>)> {
    let mut rng = Rng::new(0);
    (0..500).map(move |_| {
        let (count, spread) = (2 + rng.below(30), rng.between(0.1, 6.0));
        let logs: Vec<f64> = (0..count).map(|_| rng.between(-spread, spread)).collect();
        (normalise(&logs).unwrap(), (0..count).map(|_| rng.between(0.0, 10.0)).collect())
    })
}

fn entropy(p: &[f64]) -> f64 {
    weighted_entropy(p, &vec![1.0; p.len()]).unwrap()
}

fn order(values: &[f64]) -> Vec<usize> {
    let mut indices: Vec<usize> = (0..values.len()).collect();
    indices.sort_by(|&left, &right| values[left].total_cmp(&values[right]));
    indices
}

#[test]
fn small_cases_have_the_values_worked_out_by_hand() {
    let p = [0.5, 0.25, 0.25, 0.0];
    assert!((weighted_entropy(&p, &[2.0, 1.0, 4.0, 9.0]).unwrap() - 3.5 * LN_2).abs() < 1e-12);
    assert_eq!(complement(&p).unwrap(), [0.5 / 3.0, 0.25, 0.25, 1.0 / 3.0]);
    assert_eq!(proposal(&p).unwrap(), Proposal { q: vec![0.4, 0.3, 0.3, 0.0], normaliser: 0.625 });
    assert_eq!(rank_priorities(&[0.0, -7.0, 3.0], 1.0).unwrap(), [2.0 / 6.0, 0.5, 1.0 / 6.0]);
    assert_eq!(rank_priorities(&[0.0, -7.0, 3.0], 2.0).unwrap(), [4.0, 9.0, 1.0].map(|x| x / 14.0));
}

#[test]
fn the_proposal_has_at_least_the_entropy_of_the_buffer() {
    for (p, _) in cases() {
        assert!(entropy(&proposal(&p).unwrap().q) >= entropy(&p) - 1e-12, "{p:?}");
    }
}

#[test]
fn the_surrogate_is_the_proposals_scaled_return_and_bounds_the_objective_from_below() {
    for (p, returns) in cases() {
        let Proposal { q, normaliser } = proposal(&p).unwrap();
        let mean_return: f64 = q.iter().zip(&returns).map(|(q, value)| q * value).sum();
        let bound = surrogate(&p, &returns).unwrap();
        assert!((bound - normaliser * mean_return).abs() < 1e-12);
        assert!(bound < objective(&p, &returns).unwrap());
    }
}

#[test]
fn negative_returns_reverse_the_bound() {
    assert_eq!(surrogate(&[0.5; 2], &[-1.0; 2]).unwrap(), -0.5);
    assert_eq!(objective(&[0.5; 2], &[-1.0; 2]).unwrap(), -LN_2);
    for (p, mut returns) in cases() {
        returns.iter_mut().for_each(|value| *value -= 10.0);
        assert!(surrogate(&p, &returns).unwrap() > objective(&p, &returns).unwrap());
    }
}

#[test]
fn priorities_follow_the_complement_while_the_proposal_follows_the_buffer() {
    for (p, _) in cases().filter(|(p, _)| p.len() > 2) {
        let logs: Vec<f64> = p.iter().map(|share| share.ln()).collect();
        let mut commonest_first = order(&rank_priorities(&logs, 1.0).unwrap());
        assert_eq!(order(&complement(&p).unwrap()), commonest_first);
        commonest_first.reverse();
        assert_eq!(order(&proposal(&p).unwrap().q), commonest_first);
    }
}

#[test]
fn a_density_is_no_probability_until_it_is_normalised() {
    assert!(complement(&[916.0_f64.exp(), 0.0]).is_err());
    assert!(proposal(&[0.5, 0.7]).is_err());
    assert_eq!(normalise(&[916.0, 916.0, f64::NEG_INFINITY]).unwrap(), [0.5, 0.5, 0.0]);
}

#[test]
fn the_rarest_of_many_is_replayed_about_power_plus_one_times_as_often() {
    let logs: Vec<f64> = (0..10_000).map(f64::from).collect();
    for power in [0.0, 1.0, 10.0, 100.0] {
        let priorities = rank_priorities(&logs, power).unwrap();
        assert!((priorities[0] * 10_000.0 / (power + 1.0) - 1.0).abs() < 0.01);
        assert!(priorities[9_999] > 0.0);
    }
    assert_eq!(rank_priorities(&[916.0; 4], 1.0).unwrap(), [0.25; 4]);
}

#[test]
fn arguments_without_a_value_are_refused() {
    for (error, cause) in [
        (normalise(&[]).err(), "max(log_densities)"),
        (normalise(&[0.0, f64::NAN]).err(), "NaN"),
        (complement(&[1.0]).err(), "len(p)"),
        (proposal(&[1.0, 0.0]).err(), "max(p)"),
        (objective(&[f64::NAN], &[1.0]).err(), "NaN"),
        (surrogate(&[1.0], &[1.0, 2.0]).err(), "len(returns)"),
        (weighted_entropy(&[1.0], &[f64::INFINITY]).err(), "weights"),
        (rank_priorities(&[f64::NAN], 1.0).err(), "NaN"),
        (rank_priorities(&[0.0], -1.0).err(), "power"),
    ] {
        let error = error.expect(cause).to_string();
        assert!(error.contains(cause), "{error}");
    }
}
