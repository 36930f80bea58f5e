//! What runs down the columns of a matrix: batch norm with its ReLU, and unit-length weights.

use burn::tensor::Tensor;
use pulp::{Arch, Simd};
use pulp_macro::with_simd;

use super::{
    bridge::Values,
    pool,
    rows::{Normalised, Vectors, cut},
    scratch::Scratch,
    vector::{Vector, each},
};
use crate::{Blueprint, NORM_EPSILON, blueprint::LENGTH_EPSILON};

/// Writes the mean of each column, and then the variance of each, to `statistics`.
#[with_simd(measure = Arch::new())]
#[inline(always)]
pub fn measure_on<'a, S: Simd>(simd: S, values: &'a [f32], statistics: &'a mut [f32]) {
    let width = statistics.len() / 2;
    let share = width as f32 / values.len() as f32;
    statistics.fill(0.0);
    let (means, variances) = statistics.split_at_mut(width);
    for row in values.chunks_exact(width) {
        each!(simd, width, [means], [row], |[sum], [value]| [sum + value]);
    }
    each!(simd, width, [means], [], |[sum], []| [sum * share]);
    for row in values.chunks_exact(width) {
        each!(simd, width, [variances], [row, means], |[sum], [value, mean]| {
            [sum + (value - mean) * (value - mean)]
        });
    }
    each!(simd, width, [variances], [], |[sum], []| [sum * share]);
}

/// Standardises `values` in place by `statistics`, keeps each column's `1 / deviation` in `scales`,
/// and writes `cut(values · gain + shift)` to `output`.
#[with_simd(normalise = Arch::new())]
#[inline(always)]
pub fn normalise_on<'a, S: Simd>(
    simd: S,
    values: &'a mut [f32],
    statistics: &'a [f32],
    norm: Vectors<&'a [f32]>,
    scales: &'a mut [f32],
    output: &'a mut [f32],
    floor: f32,
) {
    let (width, one) = (scales.len(), Vector::splat(simd, 1.0));
    let (means, variances) = statistics.split_at(width);
    each!(simd, width, [scales], [variances], |_, [variance]| [
        one / (variance + NORM_EPSILON).sqrt()
    ]);
    for (row, output) in values.chunks_exact_mut(width).zip(output.chunks_exact_mut(width)) {
        let vectors = [means, scales, norm.gain, norm.shift];
        each!(simd, width, [row, output], vectors, |[value, _], [mean, scale, gain, shift]| {
            let standard = (value - mean) * scale;
            [standard, cut(standard * gain + shift, floor)]
        });
    }
}

/// Turns the gradient of [`normalise`]'s output into that of its input, and sums its vectors'. It
/// also flows through the statistics if they were `measured` on these rows.
#[with_simd(normalise_backward = Arch::new())]
#[inline(always)]
pub fn normalise_backward_on<'a, S: Simd>(
    simd: S,
    gradient: &'a mut [f32],
    gain: &'a [f32],
    forward: Normalised<'a>,
    measured: bool,
    sums: Option<Vectors<&'a mut [f32]>>,
) {
    let width = gain.len();
    let share = if measured { width as f32 / gradient.len() as f32 } else { 0.0 };
    let mut spare = Scratch::new(2 * width);
    let (by_gain, by_shift) = match sums {
        Some(Vectors { gain, shift, .. }) => (gain, shift),
        None => spare.split_at_mut(width),
    };
    by_gain.fill(0.0);
    by_shift.fill(0.0);
    let standardised = || forward.standardised.chunks_exact(width);
    let kept = standardised().zip(forward.output.chunks_exact(width));
    for (row, (standard, output)) in gradient.chunks_exact_mut(width).zip(kept) {
        each!(
            simd,
            width,
            [row, by_gain, by_shift],
            [standard, output],
            |[gradient, gain, shift], [value, output]| {
                let gated = gradient.gated(output, forward.floor);
                [gated, gain + gated * value, shift + gated]
            }
        );
    }
    for (row, standard) in gradient.chunks_exact_mut(width).zip(standardised()) {
        let vectors = [standard, by_gain, by_shift, gain, forward.scales];
        each!(simd, width, [row], vectors, |[gated], [value, along, total, gain, scale]| {
            [(gated - (total + value * along) * share) * gain * scale]
        });
    }
}

pub fn constrain(blueprint: &Blueprint, weights: &mut Tensor<1>) {
    let mut values = Values::of(weights.extract());
    let members = values.as_mut_slice().chunks_mut(blueprint.weights_per_member());
    pool::for_each(&mut members.collect::<Vec<_>>(), |member| {
        for (range, outputs) in blueprint.unit_matrices() {
            to_unit_length(&mut member[range], &mut Scratch::new(outputs));
        }
    });
    *weights = values.into_tensor();
}

#[with_simd(to_unit_length = Arch::new())]
#[inline(always)]
fn to_unit_length_on<'a, S: Simd>(simd: S, matrix: &'a mut [f32], factors: &'a mut [f32]) {
    let (width, one) = (factors.len(), Vector::splat(simd, 1.0));
    factors.fill(LENGTH_EPSILON);
    for row in matrix.chunks_exact(width) {
        each!(simd, width, [factors], [row], |[sum], [weight]| [sum + weight * weight]);
    }
    each!(simd, width, [factors], [], |[sum], []| [one / sum.sqrt()]);
    for row in matrix.chunks_exact_mut(width) {
        each!(simd, width, [row], [factors], |[weight], [factor]| [weight * factor]);
    }
}
