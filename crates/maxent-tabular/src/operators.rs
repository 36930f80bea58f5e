//! The two soft Bellman operators, on action values.

use crate::{Mdp, Result, SolveConfig, error::ensure, soft_maximum, soft_value};

/// The expectation operator: (Lπ q)(s, a) = r(s, a) + γ E[α H(π|s′) + Σ π(a′|s′) q(s′, a′)].
///
/// Its fixed point is the policy's soft action value, which [`evaluate`](crate::evaluate) finds.
pub fn expectation_operator(
    mdp: &Mdp,
    policy: &[f64],
    q: &[f64],
    alpha: f64,
    gamma: f64,
) -> Result<Vec<f64>> {
    let policy = mdp.checked_policy(policy, 1)?;
    let rows = rows(mdp, q, alpha, gamma)?.zip(policy.chunks(mdp.actions()));
    let v: Vec<f64> = rows.map(|(q, policy)| soft_value(q, policy, alpha)).collect();
    Ok(mdp.table.action_values(gamma, &v))
}

/// The optimality operator: (L q)(s, a) = r(s, a) + γ E softmaxα q(s′, ·).
///
/// Its fixed point is q\*, which [`value_iteration`](crate::value_iteration) finds.
pub fn optimality_operator(mdp: &Mdp, q: &[f64], alpha: f64, gamma: f64) -> Result<Vec<f64>> {
    let v: Vec<f64> = rows(mdp, q, alpha, gamma)?.map(|q| soft_maximum(q, alpha)).collect();
    Ok(mdp.table.action_values(gamma, &v))
}

/// Checks an operator's arguments, and splits `q` by state.
fn rows<'a>(
    mdp: &Mdp,
    q: &'a [f64],
    alpha: f64,
    gamma: f64,
) -> Result<std::slice::Chunks<'a, f64>> {
    SolveConfig::new(alpha, gamma).check()?;
    let pairs = mdp.table.pairs();
    ensure!(q.len() == pairs, "q has {} numbers, but the MDP has {pairs} pairs", q.len());
    for (pair, value) in q.iter().enumerate() {
        ensure!(value.is_finite(), "q is {value} at {}", mdp.table.place(pair));
    }
    Ok(q.chunks(mdp.actions()))
}
