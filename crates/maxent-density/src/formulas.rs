//! The quantities of Zhao, Sun and Tresp, "Maximum Entropy-Regularized Multi-Goal Reinforcement
//! Learning" (ICML 2019), over a finite set of trajectories.
//!
//! `p` is always a distribution: each trajectory's share of the buffer. A density is not one; pass
//! it through [`normalise`] first.
//!
//! ```
//! use maxent_density::formulas::{objective, proposal, surrogate};
//!
//! let (p, returns) = ([0.75, 0.25], [1.0, 2.0]);
//! assert_eq!(proposal(&p)?.q, [0.5, 0.5]);
//! assert_eq!(surrogate(&p, &returns)?, 0.5625);
//! assert!(surrogate(&p, &returns)? <= objective(&p, &returns)?);
//! # Ok::<(), maxent_density::DensityError>(())
//! ```

use maxent_core::{Ranking, SettingError, require, require_within};

use crate::DensityError;

/// The distribution proportional to the densities whose logarithms are given, however large.
/// −∞ is allowed for all but one.
pub fn normalise(log_densities: &[f64]) -> Result<Vec<f64>, DensityError> {
    for &value in log_densities {
        require(value < f64::INFINITY, "log_densities", value, "finite or -inf")?;
    }
    let highest = log_densities.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    require(highest.is_finite(), "max(log_densities)", highest, "finite")?;
    Ok(shares(log_densities.iter().map(|value| (value - highest).exp())))
}

/// −Σ wₖ pₖ ln pₖ, with 0 ln 0 = 0. Weights of 1 give the plain entropy.
pub fn weighted_entropy(p: &[f64], weights: &[f64]) -> Result<f64, DensityError> {
    weighted_sum(p, "weights", weights, |share| if share > 0.0 { -share * share.ln() } else { 0.0 })
}

/// MEP's objective ηH = Eₚ\[R ln(1/p)\]: the [`weighted_entropy`] with the returns as weights.
pub fn objective(p: &[f64], returns: &[f64]) -> Result<f64, DensityError> {
    weighted_entropy(p, returns)
}

/// The complement p̄ ∝ 1 − p, which orders trajectories from common to rare as −ln p does.
pub fn complement(p: &[f64]) -> Result<Vec<f64>, DensityError> {
    check_distribution(p)?;
    require(p.len() > 1, "len(p)", p.len(), "at least 2")?;
    Ok(shares(p.iter().map(|share| 1.0 - share)))
}

/// The distribution that MEP aims to replay.
#[derive(Clone, Debug, PartialEq)]
pub struct Proposal {
    /// q = p (1 − p) / Z.
    pub q: Vec<f64>,
    /// Z = Σ p (1 − p).
    pub normaliser: f64,
}

/// The proposal q ∝ p (1 − p), whose entropy is at least that of `p`.
///
/// It keeps the order of `p`, so it is no priority: the buffer already supplies the factor p, and
/// ranking by q would replay the commonest trajectories most.
pub fn proposal(p: &[f64]) -> Result<Proposal, DensityError> {
    check_distribution(p)?;
    let masses = p.iter().map(|share| share * (1.0 - share));
    let normaliser: f64 = masses.clone().sum();
    require(normaliser > 0.0, "max(p)", 1, "below 1")?;
    Ok(Proposal { q: shares(masses), normaliser })
}

/// The surrogate ηL = Z E_q\[R\] = Σ p (1 − p) R.
///
/// Since 1 − p ≤ −ln p, it bounds the [`objective`] from below if no return is negative. With
/// rewards of −1 and 0 it bounds it from above.
pub fn surrogate(p: &[f64], returns: &[f64]) -> Result<f64, DensityError> {
    weighted_sum(p, "returns", returns, |share| share * (1.0 - share))
}

/// rankᵖᵒʷᵉʳ / Σ rankᵖᵒʷᵉʳ, where the commonest trajectory has rank 1 and ties share their mean
/// rank. Power 1 is the paper's priority.
pub fn rank_priorities(log_densities: &[f64], power: f64) -> Result<Vec<f64>, DensityError> {
    require_within("power", power, 0.0..=100.0)?;
    let ranking = Ranking::new(log_densities.to_vec())?;
    let priority = |&value| ranking.priority(value, power).max(f64::MIN_POSITIVE);
    Ok(shares(log_densities.iter().map(priority)))
}

fn shares(masses: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    let total: f64 = masses.clone().sum();
    masses.map(|mass| mass / total).collect()
}

/// Σ `values` · `term`(p).
fn weighted_sum(
    p: &[f64],
    name: &str,
    values: &[f64],
    term: impl Fn(f64) -> f64,
) -> Result<f64, DensityError> {
    check_distribution(p)?;
    let expected = format_args!("{}, as for `p`", p.len());
    require(values.len() == p.len(), &format!("len({name})"), values.len(), expected)?;
    values.iter().try_for_each(|value| require(value.is_finite(), name, value, "finite"))?;
    Ok(p.iter().zip(values).map(|(&share, value)| value * term(share)).sum())
}

fn check_distribution(p: &[f64]) -> Result<(), SettingError> {
    p.iter().try_for_each(|&share| require_within("p", share, 0.0..=1.0))?;
    let total: f64 = p.iter().sum();
    require((total - 1.0).abs() <= 1e-6, "sum(p)", total, "1")
}
