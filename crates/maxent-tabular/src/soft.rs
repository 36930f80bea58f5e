//! Entropy, the soft maximum and the policy that attains it, for one state's actions.

use crate::elementary::{exp_of_nonpositive, ln_of_at_least_one};

/// The entropy −Σ p ln p in nats, with 0 ln 0 = 0.
///
/// ```
/// assert_eq!(maxent_tabular::entropy(&[0.5, 0.0, 0.5]), 2f64.ln());
/// ```
pub fn entropy(probabilities: &[f64]) -> f64 {
    probabilities.iter().filter(|&&p| p != 0.0).fold(0.0, |sum, p| sum - p * p.ln())
}

/// The soft state value α H(π) + Σ π q of a policy's probabilities at one state.
///
/// ```
/// assert_eq!(maxent_tabular::soft_value(&[1.0, 3.0], &[0.5, 0.5], 1.0), 2.0 + 2f64.ln());
/// ```
pub fn soft_value(q: &[f64], policy: &[f64], alpha: f64) -> f64 {
    alpha * entropy(policy) + dot(q, policy)
}

/// The soft maximum α ln Σ exp(q / α) for α ≥ 0, which is the plain maximum at α = 0.
///
/// ```
/// assert_eq!(maxent_tabular::soft_maximum(&[1000.0, 1001.0], 0.01), 1001.0);
/// ```
pub fn soft_maximum(q: &[f64], alpha: f64) -> f64 {
    let mut maximum = [f64::NEG_INFINITY];
    if !q.is_empty() {
        soft_maxima(&mut q.to_vec(), alpha, &mut maximum);
    }
    maximum[0]
}

/// The policy π ∝ exp(q / α), which attains the [`soft_maximum`]. At α = 0 the best actions share
/// the probability equally.
///
/// ```
/// assert_eq!(maxent_tabular::soft_policy(&[2.0, 1.0, 2.0], 0.0), [0.5, 0.0, 0.5]);
/// ```
pub fn soft_policy(q: &[f64], alpha: f64) -> Vec<f64> {
    let mut policy = vec![0.0; q.len()];
    fill_policy(q, alpha, 0.0, &mut policy);
    policy
}

/// [`soft_policy`] in place. At α = 0, actions within `tie` of the best count as best.
pub(crate) fn fill_policy(q: &[f64], alpha: f64, tie: f64, policy: &mut [f64]) {
    let best = maximum(q);
    for (weight, q) in policy.iter_mut().zip(q) {
        *weight = if alpha > 0.0 { ((q - best) / alpha).exp() } else { f64::from(best - q <= tie) };
    }
    let total: f64 = policy.iter().sum();
    policy.iter_mut().for_each(|weight| *weight /= total);
}

/// The soft maximum of each of the `maxima.len()` rows of `q`, which it uses as scratch space.
pub(crate) fn soft_maxima(q: &mut [f64], alpha: f64, maxima: &mut [f64]) {
    pulp::Arch::new().dispatch(SoftMaxima { q, alpha, maxima });
}

/// Not a closure, which would stay out of line and so miss the wider instructions.
struct SoftMaxima<'a> {
    q: &'a mut [f64],
    alpha: f64,
    maxima: &'a mut [f64],
}

impl pulp::WithSimd for SoftMaxima<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) {
        let Self { q, alpha, maxima } = self;
        // A constant width lets the compiler unroll the commonest rows.
        match q.len() / maxima.len() {
            1 => maxima.copy_from_slice(q),
            2 => soft_maxima_of_width(2, q, alpha, maxima),
            4 => soft_maxima_of_width(4, q, alpha, maxima),
            width => soft_maxima_of_width(width, q, alpha, maxima),
        }
    }
}

#[inline(always)]
fn soft_maxima_of_width(width: usize, q: &mut [f64], alpha: f64, maxima: &mut [f64]) {
    for (row, best) in q.chunks_exact_mut(width).zip(&mut *maxima) {
        *best = maximum(row);
        row.iter_mut().for_each(|q| *q -= *best);
    }
    if alpha == 0.0 {
        return;
    }
    for gap in &mut *q {
        *gap = exp_of_nonpositive(*gap / alpha);
    }
    // The sums are packed together first, so that their logarithms vectorise too.
    for row in 0..maxima.len() {
        q[row] = q[row * width..][..width].iter().sum();
    }
    for (best, sum) in maxima.iter_mut().zip(&*q) {
        *best += alpha * ln_of_at_least_one(*sum);
    }
}

#[inline(always)]
pub(crate) fn maximum(values: &[f64]) -> f64 {
    values.iter().fold(f64::NEG_INFINITY, |best, &value| if value > best { value } else { best })
}

/// The sup norm.
pub(crate) fn norm(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |largest, value| value.abs().max(largest))
}

pub(crate) fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).fold(0.0, |sum, (left, right)| sum + left * right)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_soft_backup_has_its_known_values() {
        assert!((soft_maximum(&[1.0, 2.0], 0.5) - 2.063464).abs() < 1e-6);
        let policy = soft_policy(&[1.0, 2.0], 0.5);
        assert!((policy[0] - 0.119203).abs() < 1e-6 && (policy[1] - 0.880797).abs() < 1e-6);
    }

    #[test]
    fn large_values_and_tiny_temperatures_do_not_overflow() {
        for alpha in [0.01, 1e-300, 5e-324] {
            assert_eq!(soft_maximum(&[1000.0, 1001.0], alpha), 1001.0);
            assert_eq!(soft_policy(&[1000.0, 1001.0], alpha)[1], 1.0);
        }
    }
}
