//! The activations other than the ReLU, each as a pass of its own, and the exponential behind them.

use pulp::{Arch, Simd};
use pulp_macro::with_simd;

use crate::Activation;

/// What the passes of biases and norms cut off: all that is not above this.
pub fn floor(activation: Activation) -> f32 {
    if activation == Activation::Relu { 0.0 } else { f32::NEG_INFINITY }
}

/// Applies what [`floor`] has left undone.
#[with_simd(apply = Arch::new())]
#[inline(always)]
pub fn apply_on<S: Simd>(_simd: S, activation: Activation, values: &mut [f32]) {
    if activation == Activation::Tanh {
        for value in values {
            let decay = exp_of_negative(-2.0 * value.abs());
            *value = ((1.0 - decay) / (1.0 + decay)).copysign(*value);
        }
    } else if activation == Activation::Elu {
        for value in values {
            let below = exp_of_negative(-value.abs()) - 1.0;
            *value = if *value > 0.0 { *value } else { below };
        }
    }
}

/// Turns the gradient of [`apply`]'s `output` into that of its input.
#[with_simd(backward = Arch::new())]
#[inline(always)]
pub fn backward_on<'a, S: Simd>(
    _simd: S,
    activation: Activation,
    gradient: &'a mut [f32],
    output: &'a [f32],
) {
    let pairs = gradient.iter_mut().zip(output);
    if activation == Activation::Tanh {
        pairs.for_each(|(gradient, output)| *gradient *= 1.0 - output * output);
    } else if activation == Activation::Elu {
        pairs.for_each(|(gradient, output)| *gradient *= output.min(0.0) + 1.0);
    }
}

/// `eˣ` for x ≤ 0, without a call, so that it runs in vectors. It stops falling at e⁻⁴⁰, which keeps
/// the gradients that follow clear of denormal numbers.
#[inline(always)]
pub fn exp_of_negative(x: f32) -> f32 {
    use std::f32::consts::{LN_2, LOG2_E};
    /// Adding it rounds to a whole number, which then stands in the lowest bits.
    const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
    let x = if x < -40.0 { -40.0 } else { x };
    let rounded = x * LOG2_E + ROUNDER;
    let rest = x - (rounded - ROUNDER) * LN_2;
    let factors = [120.0_f32, 24.0, 6.0, 2.0, 1.0, 1.0].map(f32::recip);
    let series = factors.into_iter().fold(1.0 / 720.0, |sum, factor| sum * rest + factor);
    series * f32::from_bits((rounded.to_bits() << 23).wrapping_add(1.0_f32.to_bits()))
}
