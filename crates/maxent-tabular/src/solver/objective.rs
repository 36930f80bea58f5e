//! The objective, and its two parts.

use super::{
    SolveConfig, Values,
    fixed_point::{Method, Plan, fixed_point},
    horizon,
    sweep::Bellman,
    sweep::MAX_SWEEPS,
};
use crate::{Error, Mdp, Result, entropy, soft::dot};

/// The visits to outcomes that the entropy of a solution may always take.
const SPARE_WORK: usize = 2_000_000_000;

/// What a policy earns from the initial distribution: `total = expected_return + α entropy`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Objective {
    /// J(π), which is the mean of v over the initial distribution.
    pub total: f64,
    /// The expected discounted sum of rewards.
    pub expected_return: f64,
    /// The expected discounted sum of the policy's entropies, in nats. It is infinite if γ = 1 and
    /// the policy goes on choosing at random for ever, which at α = 0 leaves `total` finite.
    /// [`solve`](crate::solve) gives NaN if finding it would take far longer than the solution did.
    pub entropy: f64,
}

/// The objective of any policy, split into return and entropy. The policy has the form that
/// [`evaluate`](crate::evaluate) takes.
pub fn objective(mdp: &Mdp, policy: &[f64], config: &SolveConfig) -> Result<Objective> {
    config.check()?;
    horizon::check_size(mdp, config)?;
    let policy = mdp.checked_policy(policy, config.steps())?;
    let expected_return = discounted_sum(mdp, &policy, config, MAX_SWEEPS, |state, policy| {
        dot(&mdp.table.rewards[mdp.table.pairs_of(state)], policy)
    })?;
    let entropy = discounted_entropy(mdp, &policy, config, MAX_SWEEPS)?;
    Ok(Objective {
        total: expected_return + bonus(config.alpha, entropy),
        expected_return,
        entropy,
    })
}

/// The values already give the total, which saves one of the two evaluations.
pub(super) fn of_optimum(mdp: &Mdp, values: &Values, config: &SolveConfig) -> Result<Objective> {
    let total = dot(mdp.initial(), &values.v);
    // Many ties make a random walk, whose entropy can take far longer to find than the values.
    let patience = 10 * values.iterations + SPARE_WORK / mdp.table.targets.len();
    let entropy = match discounted_entropy(mdp, &values.policy, config, patience.min(MAX_SWEEPS)) {
        Err(Error::Unsettled { .. }) => f64::NAN,
        result => result?,
    };
    Ok(Objective { total, expected_return: total - bonus(config.alpha, entropy), entropy })
}

/// α times the entropy, with 0 × ∞ = 0.
fn bonus(alpha: f64, entropy: f64) -> f64 {
    if alpha == 0.0 { 0.0 } else { alpha * entropy }
}

fn discounted_entropy(
    mdp: &Mdp,
    policy: &[f64],
    config: &SolveConfig,
    max_sweeps: usize,
) -> Result<f64> {
    match discounted_sum(mdp, policy, config, max_sweeps, |_, policy| entropy(policy)) {
        Err(Error::Diverges { .. }) if config.gamma == 1.0 => Ok(f64::INFINITY),
        result => result,
    }
}

/// E Σ γᵗ `term`(sₜ, π(·|sₜ)) from the initial distribution.
fn discounted_sum(
    mdp: &Mdp,
    policy: &[f64],
    config: &SolveConfig,
    max_sweeps: usize,
    term: impl Fn(usize, &[f64]) -> f64,
) -> Result<f64> {
    if config.horizon.is_some() {
        return Ok(sum_over_horizon(mdp, policy, config, term));
    }
    // A state that the policy never reaches has no bearing, even if its own sum diverges.
    let reached = mdp.reached_by(|pair| policy[pair] > 0.0);
    let chain = mdp.table.under_policy(policy, |state| {
        reached[state].then(|| term(state, &policy[mdp.table.pairs_of(state)]))
    });
    let bellman = Bellman::new(&chain, 0.0, config.gamma);
    let plan = Plan { max_sweeps, ..Method::Mixed.until(config.tolerance) };
    Ok(dot(mdp.initial(), &fixed_point(&bellman, plan)?.v))
}

/// Carries the discounted distribution of states forwards.
fn sum_over_horizon(
    mdp: &Mdp,
    policy: &[f64],
    config: &SolveConfig,
    term: impl Fn(usize, &[f64]) -> f64,
) -> f64 {
    let table = &mdp.table;
    let (mut now, mut next) = (vec![0.0; mdp.states()], vec![0.0; mdp.states()]);
    mdp.starts().for_each(|state| now[state] = mdp.initial()[state]);
    let mut sum = 0.0;
    for policy in policy.chunks(table.pairs()).cycle().take(config.steps()) {
        // Subnormal weights add nothing, and are slow to multiply.
        for (state, &weight) in now.iter().enumerate().filter(|(_, w)| **w >= f64::MIN_POSITIVE) {
            sum += weight * term(state, &policy[table.pairs_of(state)]);
            for pair in table.pairs_of(state) {
                for (target, probability) in table.row(pair).filter(|(target, _)| !target.ends()) {
                    next[target.state()] += config.gamma * weight * policy[pair] * probability;
                }
            }
        }
        std::mem::swap(&mut now, &mut next);
        next.fill(0.0);
    }
    sum
}
