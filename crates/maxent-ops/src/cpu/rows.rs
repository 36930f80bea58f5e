//! What a dense layer does besides its matrix products, in one pass over the rows each way.

use pulp::{Arch, Simd};
use pulp_macro::with_simd;

use super::vector::{Vector, each};
use crate::NORM_EPSILON;

/// The vectors of a normalised layer, or their gradients.
pub struct Vectors<T> {
    pub bias: T,
    pub gain: T,
    pub shift: T,
}

/// What [`normalise`] left behind.
pub struct Normalised<'a> {
    pub standardised: &'a [f32],
    pub scales: &'a [f32],
    pub output: &'a [f32],
    pub floor: f32,
}

/// `values ← values + bias`, then [`cut`] if there is a `floor`.
#[with_simd(add_bias = Arch::new())]
#[inline(always)]
pub fn add_bias_on<'a, S: Simd>(
    simd: S,
    values: &'a mut [f32],
    bias: &'a [f32],
    floor: Option<f32>,
) {
    for row in values.chunks_exact_mut(bias.len()) {
        if let Some(floor) = floor {
            each!(simd, bias.len(), [row], [bias], |[value], [bias]| [cut(value + bias, floor)]);
        } else {
            // Most output layers are too narrow for vectors.
            row.iter_mut().zip(bias).for_each(|(value, bias)| *value += bias);
        }
    }
}

/// Turns the gradient of [`add_bias`]'s result into that of its input, and sums the bias's.
#[with_simd(add_bias_backward = Arch::new())]
#[inline(always)]
pub fn add_bias_backward_on<'a, S: Simd>(
    simd: S,
    gradient: &'a mut [f32],
    output_and_floor: Option<(&'a [f32], f32)>,
    bias_gradient: Option<&'a mut [f32]>,
) {
    match (output_and_floor, bias_gradient) {
        (Some((outputs, floor)), Some(sums)) => {
            let width = sums.len();
            sums.fill(0.0);
            for (row, output) in gradient.chunks_exact_mut(width).zip(outputs.chunks_exact(width)) {
                each!(simd, width, [row, sums], [output], |[gradient, sum], [output]| {
                    let gated = gradient.gated(output, floor);
                    [gated, sum + gated]
                });
            }
        }
        (Some((outputs, floor)), None) => {
            each!(simd, gradient.len(), [gradient], [outputs], |[gradient], [output]| {
                [gradient.gated(output, floor)]
            });
        }
        (None, Some(sums)) => {
            sums.fill(0.0);
            for row in gradient.chunks_exact(sums.len()) {
                sums.iter_mut().zip(row).for_each(|(sum, gradient)| *sum += gradient);
            }
        }
        (None, None) => {}
    }
}

/// Standardises the rows of `values + bias` in place, keeps each row's `1 / deviation` in
/// `scales`, and writes `cut(values · gain + shift)` to `output`.
#[with_simd(normalise = Arch::new())]
#[inline(always)]
pub fn normalise_on<'a, S: Simd>(
    simd: S,
    values: &'a mut [f32],
    norm: Vectors<&'a [f32]>,
    scales: &'a mut [f32],
    output: &'a mut [f32],
    floor: f32,
) {
    let (width, zero) = (norm.bias.len(), Vector::splat(simd, 0.0));
    let share = 1.0 / width as f32;
    // Each stage takes all rows before the next starts, so that no row waits for its own sum.
    for (row, mean) in values.chunks_exact(width).zip(&mut *scales) {
        let mut total = zero;
        each!(simd, width, [], [row, norm.bias], |[], [value, bias]| {
            total = total + (value + bias);
            []
        });
        *mean = total.sum() * share;
    }
    for (row, slot) in values.chunks_exact_mut(width).zip(&mut *scales) {
        let (mean, mut total) = (*slot, zero);
        each!(simd, width, [row], [norm.bias], |[value], [bias]| [value + bias - mean]);
        each!(simd, width, [], [row], |[], [centred]| {
            total = total + centred * centred;
            []
        });
        *slot = total.sum() * share;
    }
    each!(simd, scales.len(), [scales], [], |[variance], []| {
        [(zero + 1.0) / (variance + NORM_EPSILON).sqrt()]
    });
    let rows = values.chunks_exact_mut(width).zip(output.chunks_exact_mut(width));
    for ((row, output), &scale) in rows.zip(&*scales) {
        each!(
            simd,
            width,
            [row, output],
            [norm.gain, norm.shift],
            |[centred, _], [gain, shift]| {
                [centred * scale, cut(centred * scale * gain + shift, floor)]
            }
        );
    }
}

/// Turns the gradient of [`normalise`]'s output into that of its input, and sums its vectors'.
#[with_simd(normalise_backward = Arch::new())]
#[inline(always)]
pub fn normalise_backward_on<'a, S: Simd>(
    simd: S,
    gradient: &'a mut [f32],
    gain: &'a [f32],
    forward: Normalised<'a>,
    sums: Option<Vectors<&'a mut [f32]>>,
) {
    let (width, zero, mut sums) = (gain.len(), Vector::splat(simd, 0.0), sums);
    let share = 1.0 / width as f32;
    if let Some(Vectors { bias, gain, shift }) = &mut sums {
        [bias, gain, shift].into_iter().for_each(|sum| sum.fill(0.0));
    }
    let kept = forward.standardised.chunks_exact(width).zip(forward.output.chunks_exact(width));
    let rows = gradient.chunks_exact_mut(width).zip(kept).zip(forward.scales);
    for ((row, (standard, output)), &scale) in rows {
        let (mut total, mut along) = (zero, zero);
        each!(simd, width, [row], [output, gain, standard], |[gradient], [output, gain, value]| {
            let gated = gradient.gated(output, forward.floor);
            (total, along) = (total + gated * gain, along + gated * gain * value);
            [gated]
        });
        if let Some(Vectors { gain, shift, .. }) = &mut sums {
            each!(simd, width, [gain, shift], [row, standard], |[gain, shift], [gated, value]| {
                [gain + gated * value, shift + gated]
            });
        }
        let (mean, along) = (total.sum() * share, along.sum() * share);
        each!(simd, width, [row], [gain, standard], |[gated], [gain, value]| {
            [(gated * gain - mean - value * along) * scale]
        });
        if let Some(Vectors { bias, .. }) = &mut sums {
            each!(simd, width, [bias], [row], |[sum], [gradient]| [sum + gradient]);
        }
    }
}

/// Fills each row of `product` with `row` times one of `factors`.
#[with_simd(outer_product = Arch::new())]
#[inline(always)]
pub fn outer_product_on<'a, S: Simd>(
    simd: S,
    factors: &'a [f32],
    row: &'a [f32],
    product: &'a mut [f32],
) {
    for (product, &factor) in product.chunks_exact_mut(row.len()).zip(factors) {
        each!(simd, row.len(), [product], [row], |_, [value]| [value * factor]);
    }
}

/// `total ← total + part`
#[with_simd(accumulate = Arch::new())]
#[inline(always)]
pub fn accumulate_on<'a, S: Simd>(simd: S, total: &'a mut [f32], part: &'a [f32]) {
    each!(simd, total.len(), [total], [part], |[total], [part]| [total + part]);
}

/// Zero where `value` is not above `floor`. At a floor of 0 it is the ReLU.
#[inline(always)]
pub fn cut<S: Simd>(value: Vector<S>, floor: f32) -> Vector<S> {
    value.zero_unless_above(value, floor)
}
