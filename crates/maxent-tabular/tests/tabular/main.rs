//! Tests of the public API, in one binary so that they link once.

mod accuracy;
mod environment;
mod files;
mod output;
mod properties;
mod undiscounted;

use maxent_core::Rng;
use maxent_tabular::{Mdp, soft_policy};

type Row = Vec<(f64, usize, f64, bool)>;

/// An MDP that starts in state 0, from each action's one outcome: a next state, or `None` to end
/// the episode, and a reward.
fn certain(table: &[&[(Option<usize>, f64)]]) -> Mdp {
    let outcome =
        |&(next, reward): &(Option<usize>, f64)| [(1.0, next.unwrap_or(0), reward, next.is_none())];
    let initial = (0..table.len()).map(|state| f64::from(state == 0)).collect();
    Mdp::from_outcomes(table.iter().map(|actions| actions.iter().map(outcome)), Some(initial))
        .unwrap()
}

/// Runs a check on 40 small MDPs with rewards of both signs. Episodes can end in half of them.
fn for_random_mdps(check: impl Fn(&Mdp, &mut Rng)) {
    for seed in 0..40 {
        let rng = &mut Rng::new(seed);
        let (states, actions) = (1 + rng.below(8), 1 + rng.below(5));
        let mut row = || -> Row {
            let probabilities = random_policy(1, 1 + rng.below(3), rng).into_iter();
            let mut ends = probabilities.len() > 1 && seed % 2 == 0;
            probabilities
                .map(|p| (p, rng.below(states), rng.between(-1.0, 1.0), std::mem::take(&mut ends)))
                .collect()
        };
        let table: Vec<Vec<Row>> =
            (0..states).map(|_| (0..actions).map(|_| row()).collect()).collect();
        let initial = random_policy(1, states, rng);
        check(&Mdp::from_outcomes(table, Some(initial)).unwrap(), rng);
    }
}

fn random_numbers(count: usize, size: f64, rng: &mut Rng) -> Vec<f64> {
    (0..count).map(|_| rng.between(-size, size)).collect()
}

fn random_policy(states: usize, actions: usize, rng: &mut Rng) -> Vec<f64> {
    (0..states).flat_map(|_| soft_policy(&random_numbers(actions, 2.0, rng), 1.0)).collect()
}

/// The distance in the sup norm. NaN makes it infinite.
fn distance(left: &[f64], right: &[f64]) -> f64 {
    assert_eq!(left.len(), right.len());
    let gaps = left.iter().zip(right).map(|(left, right)| (left - right).abs());
    gaps.map(|gap| if gap.is_nan() { f64::INFINITY } else { gap }).fold(0.0, f64::max)
}

#[track_caller]
fn assert_close(left: &[f64], right: &[f64], tolerance: f64) {
    assert!(
        distance(left, right) <= tolerance,
        "{left:?} is not within {tolerance:e} of {right:?}"
    );
}

#[track_caller]
fn assert_refused<T>(result: maxent_tabular::Result<T>, words: &str) {
    let message = result.err().expect("it should be refused").to_string();
    assert!(message.contains(words), "{message:?} lacks {words:?}");
}
