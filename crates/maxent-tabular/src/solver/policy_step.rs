//! One step of soft policy iteration.

use super::sweep::Bellman;
use crate::{
    model::Table,
    soft::{dot, fill_policy, soft_value},
};

/// The most states whose policy is evaluated by elimination, in a dense matrix.
pub(super) const MAX_EXACT_STATES: usize = 2048;

/// The sweeps that stand in for an exact evaluation on a larger MDP.
const EVALUATION_SWEEPS: usize = 32;

/// The values of a policy whose discounted episodes are longer than this are mostly rounding.
const MAX_DURATION: f64 = 1e11;

/// Replaces `next`, which holds T `v`, by the values of the policy that is greedy for `v`. Returns
/// false, and leaves it alone, if that policy has no usable values.
///
/// Those values are v + x, where x = (T v − v) + γ Pπ x. Solving for the small x keeps the digits
/// that v already has.
pub(super) fn take(bellman: &Bellman, v: &[f64], next: &mut [f64]) -> bool {
    let Bellman { table, alpha, gamma, .. } = *bellman;
    let q = table.action_values(gamma, v);
    let mut policy = vec![0.0; q.len()];
    for (q, policy) in q.chunks(table.actions).zip(policy.chunks_mut(table.actions)) {
        fill_policy(q, alpha, 0.0, policy);
    }
    let chain = table.under_policy(&policy, |state| Some(next[state] - v[state]));
    let correction = if chain.states() <= MAX_EXACT_STATES {
        eliminate(&chain, gamma)
    } else {
        Some(
            (0..EVALUATION_SWEEPS)
                .fold(chain.rewards.clone(), |x, _| chain.action_values(gamma, &x)),
        )
    };
    let Some(correction) = correction.filter(|x| x.iter().all(|x| x.is_finite())) else {
        return false;
    };
    for (next, (v, x)) in next.iter_mut().zip(v.iter().zip(correction)) {
        *next = v + x;
    }
    true
}

/// The values of acting at random, which ends every episode that can be ended.
pub(super) fn uniform_values(bellman: &Bellman) -> Option<Vec<f64>> {
    let Bellman { table, alpha, gamma, .. } = *bellman;
    if table.states() > MAX_EXACT_STATES {
        return None;
    }
    let policy = vec![1.0 / table.actions as f64; table.pairs()];
    let chain = table.under_policy(&policy, |state| {
        Some(soft_value(&table.rewards[table.pairs_of(state)], &policy[..table.actions], alpha))
    });
    eliminate(&chain, gamma)
}

/// Solves x = r + γ P x by removing one state after another from the chain.
///
/// Each pivot is the sum of the weights that leave a state, not 1 minus the weight that stays
/// (Grassmann, Taksar and Heyman). So no digits cancel, and no pivoting is needed.
fn eliminate(chain: &Table, gamma: f64) -> Option<Vec<f64>> {
    // A row holds the weights γ P, the weight that leaves the chain, and two right-hand sides.
    let states = chain.states();
    let (leak, reward, duration, width) = (states, states + 1, states + 2, states + 3);
    let mut matrix = vec![0.0; states * width];
    for (state, row) in matrix.chunks_mut(width).enumerate() {
        (row[leak], row[reward], row[duration]) = (1.0 - gamma, chain.rewards[state], 1.0);
        for (target, probability) in chain.row(state) {
            row[target.successor().unwrap_or(leak)] += gamma * probability;
        }
    }

    for state in 0..states {
        let (pivot_row, below) = matrix[state * width..].split_at_mut(width);
        let pivot: f64 = pivot_row[state + 1..=leak].iter().sum();
        if pivot * MAX_DURATION < 1.0 {
            return None;
        }
        let onward = &mut pivot_row[state + 1..];
        onward.iter_mut().for_each(|entry| *entry /= pivot);
        for row in below.chunks_mut(width).filter(|row| row[state] != 0.0) {
            let weight = row[state];
            row[state + 1..].iter_mut().zip(&*onward).for_each(|(sum, term)| *sum += weight * term);
        }
    }

    let substitute = |column: usize| {
        let mut x = vec![0.0; states];
        for (state, row) in matrix.chunks(width).enumerate().rev() {
            x[state] = row[column] + dot(&row[state + 1..states], &x[state + 1..]);
        }
        x
    };
    substitute(duration).iter().all(|&steps| steps <= MAX_DURATION).then(|| substitute(reward))
}
