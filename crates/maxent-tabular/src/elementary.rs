//! `exp` and `ln` in forms that the compiler vectorises, which the standard ones are not. They use
//! no fused multiply-add, so every instruction set gives the same bits.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

const MANTISSA_BITS: u32 = 52;
const EXPONENT_BIAS: u64 = 1023;

/// Adding this rounds a number to an integer, and leaves it in the low bits.
const ROUNDER: f64 = 1.5 * (1u64 << MANTISSA_BITS) as f64;

/// eˣ for x ≤ 0.
#[inline(always)]
pub(crate) fn exp_of_nonpositive(x: f64) -> f64 {
    // ln 2 in two parts; the first has few enough bits that its multiples are exact.
    const LN_2_HEAD: f64 = 0.693_147_180_369_123_8;
    const LN_2_TAIL: f64 = 1.908_214_929_270_587_7e-10;
    const INVERSE_FACTORIALS: [f64; 14] = {
        let mut terms = [1.0; 14];
        let mut power = 1;
        while power < terms.len() {
            terms[power] = terms[power - 1] / power as f64;
            power += 1;
        }
        terms
    };

    let rounded = x * LOG2_E + ROUNDER;
    let doublings = rounded - ROUNDER;
    let rest = x - doublings * LN_2_HEAD - doublings * LN_2_TAIL;
    let power_of_two =
        f64::from_bits(rounded.to_bits().wrapping_add(EXPONENT_BIAS) << MANTISSA_BITS);
    let exp = (1.0 + rest * polynomial(&INVERSE_FACTORIALS[1..], rest)) * power_of_two;
    if x < -700.0 { 0.0 } else { exp }
}

/// ln x for a finite x ≥ 1; NaN stays NaN.
#[inline(always)]
pub(crate) fn ln_of_at_least_one(x: f64) -> f64 {
    // x = 2ᵏ m with m in [√½, √2), and ln m = 2 (s + s³/3 + s⁵/5 + …) for s = (m − 1) / (m + 1).
    let k = x.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) >> MANTISSA_BITS;
    let m = f64::from_bits(x.to_bits().wrapping_sub(k << MANTISSA_BITS));
    let doublings = f64::from_bits(ROUNDER.to_bits() | k) - ROUNDER;
    let s = (m - 1.0) / (m + 1.0);
    let terms = [1.0, 3.0, 5.0, 7.0, 9.0, 11.0, 13.0, 15.0, 17.0, 19.0].map(|odd| 2.0 / odd);
    let ln = doublings * LN_2 + s * polynomial(&terms, s * s);
    if x.is_nan() { x } else { ln }
}

/// Σ termsᵢ xⁱ. The even and the odd powers are summed side by side, which halves the latency.
#[inline(always)]
fn polynomial(terms: &[f64], x: f64) -> f64 {
    let (pairs, last) = terms.as_chunks::<2>();
    let (mut even, mut odd) = (last.first().copied().unwrap_or(0.0), 0.0);
    for [even_term, odd_term] in pairs.iter().rev() {
        (even, odd) = (even * (x * x) + even_term, odd * (x * x) + odd_term);
    }
    even + odd * x
}

#[cfg(test)]
mod tests {
    use maxent_core::Rng;

    use super::*;

    #[test]
    fn both_agree_with_the_standard_functions_to_the_last_bits() {
        let mut rng = Rng::new(0);
        for _ in 0..200_000 {
            let x = 700.0 * rng.uniform().powi(4);
            let (small, large) = ((-x).exp(), x.exp());
            assert!((exp_of_nonpositive(-x) - small).abs() <= 2.0 * f64::EPSILON * small, "{x}");
            assert!(
                (ln_of_at_least_one(large) - large.ln()).abs() <= 3.0 * f64::EPSILON * large.ln(),
                "{x}"
            );
        }
    }

    #[test]
    fn the_ends_of_the_ranges_are_exact() {
        assert_eq!((exp_of_nonpositive(0.0), ln_of_at_least_one(1.0)), (1.0, 0.0));
        assert_eq!([-1e300, f64::NEG_INFINITY].map(exp_of_nonpositive), [0.0; 2]);
        assert!(exp_of_nonpositive(f64::NAN).is_nan() && ln_of_at_least_one(f64::NAN).is_nan());
    }
}
