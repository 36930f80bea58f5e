use rayon::prelude::*;

use super::{
    SolveConfig,
    fixed_point::Estimate,
    sweep::{Bellman, check_finite},
};
use crate::{
    Error, Mdp, Result,
    soft::{fill_policy, norm, soft_maxima},
    soft_value,
};

/// Soft values and the policy that they belong to.
///
/// Under a horizon T, each array has a leading time axis of T + 1 entries. In a terminal state `q`
/// and `v` are 0, and `policy` is uniform.
#[derive(Clone, Debug, PartialEq)]
pub struct Values {
    /// The soft action values, indexed `state * actions + action`.
    pub q: Vec<f64>,
    /// The soft state values.
    pub v: Vec<f64>,
    /// The probability of each action, indexed like `q`. At α = 0, an optimal policy shares it
    /// equally among the actions whose `q` is within twice the error bound of the best.
    pub policy: Vec<f64>,
    /// A proven bound on the absolute error of every `v`, rounding included. It holds for `q` too,
    /// but for the last digit of a `q` that is far larger than any `v`.
    pub error_bound: f64,
    /// How often the optimality operator was applied.
    pub iterations: usize,
}

/// How actions are chosen.
#[derive(Clone, Copy)]
pub(super) enum Decision<'a> {
    Optimal,
    /// By a policy of one step, or of every step.
    Given(&'a [f64]),
}

impl Values {
    pub(super) fn zeros(mdp: &Mdp, steps: usize) -> Self {
        let pairs = steps * mdp.table.pairs();
        let (q, v, policy) = (vec![0.0; pairs], vec![0.0; steps * mdp.states()], vec![0.0; pairs]);
        Self { q, v, policy, error_bound: 0.0, iterations: steps }
    }

    /// One more backup from an estimate, so that `q`, `v` and `policy` agree with each other.
    pub(super) fn stationary(
        mdp: &Mdp,
        config: &SolveConfig,
        estimate: &Estimate,
        decision: Decision,
    ) -> Result<Self> {
        let bellman = Bellman::new(&mdp.table, config.alpha, config.gamma);
        let mut values = Self { iterations: estimate.sweeps + 1, ..Self::zeros(mdp, 1) };
        values.fill_step(mdp, &bellman, 0, &estimate.v, estimate.error, decision)?;
        values.within(&bellman, config.tolerance)
    }

    /// Fills one step from the values `later`, whose error is `later_error`. Returns its own error.
    pub(super) fn fill_step(
        &mut self,
        mdp: &Mdp,
        bellman: &Bellman,
        step: usize,
        later: &[f64],
        later_error: f64,
        decision: Decision,
    ) -> Result<f64> {
        let Bellman { table, alpha, gamma, .. } = *bellman;
        let (states, actions, pairs) = (mdp.states(), mdp.actions(), table.pairs());
        let q = &mut self.q[step * pairs..][..pairs];
        let v = &mut self.v[step * states..][..states];
        let policy = &mut self.policy[step * pairs..][..pairs];
        table.fill_action_values(gamma, later, q);
        check_finite(q, actions)?;

        let q = &*q;
        match decision {
            Decision::Optimal => {
                table.blocks(v, 1).for_each_init(Vec::new, |scratch, (first, v)| {
                    q[first * actions..][..v.len() * actions].clone_into(scratch);
                    soft_maxima(scratch, alpha, v);
                })
            }
            Decision::Given(given) => {
                policy.copy_from_slice(&given[step * pairs % given.len()..][..pairs]);
                for (v, (q, policy)) in
                    v.iter_mut().zip(q.chunks(actions).zip(policy.chunks(actions)))
                {
                    *v = soft_value(q, policy, alpha);
                }
            }
        }
        (0..states).filter(|&state| mdp.is_terminal(state)).for_each(|state| v[state] = 0.0);
        check_finite(v, 1)?;

        let error = gamma * later_error + bellman.rounding(norm(v).max(norm(later)));
        if let Decision::Optimal = decision {
            table.blocks(policy, actions).for_each(|(first, policy)| {
                for (q, policy) in
                    q[first * actions..].chunks(actions).zip(policy.chunks_mut(actions))
                {
                    fill_policy(q, alpha, 2.0 * error, policy);
                }
            });
        }
        self.error_bound = self.error_bound.max(error);
        Ok(error)
    }

    /// Refuses values whose error bound exceeds the tolerance.
    pub(super) fn within(self, bellman: &Bellman, tolerance: f64) -> Result<Self> {
        let scale = bellman.scale(norm(&self.v));
        if self.error_bound <= tolerance * scale {
            return Ok(self);
        }
        Err(Error::Precision { tolerance, reachable: self.error_bound / scale })
    }
}
