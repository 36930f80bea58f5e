//! What a dense layer does besides its matrix products, in one pass over the rows each way.

use super::vectorised;
use crate::LAYER_NORM_EPSILON;

/// Sums run in this many lanes whatever the CPU, which vectorises them and fixes their order.
const LANES: usize = 16;

/// The vectors of a normalised layer, or their gradients.
pub struct Norm<T> {
    pub bias: T,
    pub gain: T,
    pub shift: T,
}

/// `values ← values + bias`, then a ReLU if `rectify`.
pub fn add_bias(values: &mut [f32], bias: &[f32], rectify: bool) {
    let floor = if rectify { 0.0 } else { f32::NEG_INFINITY };
    vectorised!({
        for row in values.chunks_exact_mut(bias.len()) {
            update(row, [bias], |value, [bias]| at_least(value + bias, floor));
        }
    });
}

/// Turns the gradient of [`add_bias`]'s result into that of its input, and sums the bias's.
pub fn add_bias_backward(
    gradient: &mut [f32],
    width: usize,
    rectified: Option<&[f32]>,
    mut bias_gradient: Option<&mut [f32]>,
) {
    vectorised!({
        if let Some(rectified) = rectified {
            update(gradient, [rectified], |gradient, [output]| gate(gradient, output));
        }
        if let Some(sum) = &mut bias_gradient {
            sum.fill(0.0);
            for row in gradient.chunks_exact(width) {
                update(sum, [row], |sum, [gradient]| sum + gradient);
            }
        }
    });
}

/// Standardises the rows of `values + bias` in place, keeps each row's `1 / deviation` in
/// `scales`, and writes `relu(values · gain + shift)` to `output`.
pub fn normalise(values: &mut [f32], norm: Norm<&[f32]>, scales: &mut [f32], output: &mut [f32]) {
    let width = norm.bias.len();
    let share = 1.0 / width as f32;
    vectorised!({
        let rows = values.chunks_exact_mut(width).zip(output.chunks_exact_mut(width));
        for ((row, output), kept_scale) in rows.zip(scales) {
            update(row, [norm.bias], |value, [bias]| value + bias);
            let mean = sum([&*row], |[value]| value) * share;
            let variance = sum([&*row], |[value]| (value - mean) * (value - mean)) * share;
            let scale = 1.0 / (variance + LAYER_NORM_EPSILON).sqrt();
            *kept_scale = scale;
            update(row, [], |value, []| (value - mean) * scale);
            update(output, [row, norm.gain, norm.shift], |_, [value, gain, shift]| {
                at_least(value * gain + shift, 0.0)
            });
        }
    });
}

/// What [`normalise`] left behind.
pub struct Normalised<'a> {
    pub standardised: &'a [f32],
    pub scales: &'a [f32],
    pub output: &'a [f32],
}

/// Turns the gradient of [`normalise`]'s output into that of its input, and sums its vectors'.
pub fn normalise_backward(
    gradient: &mut [f32],
    gain: &[f32],
    forward: Normalised<'_>,
    mut sums: Option<Norm<&mut [f32]>>,
) {
    let width = gain.len();
    let share = 1.0 / width as f32;
    if let Some(Norm { bias, gain, shift }) = &mut sums {
        [bias, gain, shift].into_iter().for_each(|sum| sum.fill(0.0));
    }
    vectorised!({
        let kept = forward.standardised.chunks_exact(width).zip(forward.output.chunks_exact(width));
        let rows = gradient.chunks_exact_mut(width).zip(kept).zip(forward.scales);
        for ((row, (standard, output)), &scale) in rows {
            update(row, [output], |gradient, [output]| gate(gradient, output));
            if let Some(sums) = &mut sums {
                update(sums.shift, [row], |sum, [gradient]| sum + gradient);
                update(sums.gain, [row, standard], |sum, [gradient, value]| sum + gradient * value);
            }
            update(row, [gain], |gradient, [gain]| gradient * gain);
            let mean = sum([&*row], |[gradient]| gradient) * share;
            let along = sum([row, standard], |[gradient, value]| gradient * value) * share;
            update(row, [standard], |gradient, [value]| (gradient - mean - value * along) * scale);
            if let Some(sums) = &mut sums {
                update(sums.bias, [row], |sum, [gradient]| sum + gradient);
            }
        }
    });
}

/// `total ← total + part`
pub fn accumulate(total: &mut [f32], part: &[f32]) {
    vectorised!({ update(total, [part], |total, [part]| total + part) });
}

/// Unlike `f32::max` it keeps NaN, so that a diverged network is noticed.
#[inline(always)]
fn at_least(value: f32, floor: f32) -> f32 {
    if value < floor { floor } else { value }
}

#[inline(always)]
fn gate(gradient: f32, rectified: f32) -> f32 {
    if rectified > 0.0 { gradient } else { 0.0 }
}

/// `target[i] ← rule(target[i], sources[..][i])`, in whole vectors as far as they go. A plain loop
/// would be unrolled for rows far longer than a narrow layer's, and leave those to scalar code.
#[inline(always)]
fn update<const N: usize>(
    target: &mut [f32],
    sources: [&[f32]; N],
    rule: impl Fn(f32, [f32; N]) -> f32,
) {
    let len = target.len();
    let (vectors, rest) = target.as_chunks_mut::<LANES>();
    for (index, vector) in vectors.iter_mut().enumerate() {
        let (old, others) = (*vector, load(sources, index));
        let mut new = [0.0; LANES];
        for lane in 0..LANES {
            new[lane] = rule(old[lane], pick(&others, lane));
        }
        *vector = new;
    }
    let done = len - rest.len();
    for (offset, value) in rest.iter_mut().enumerate() {
        *value = rule(*value, pick(&sources, done + offset));
    }
}

/// `Σ term(sources[..][i])`
#[inline(always)]
fn sum<const N: usize>(sources: [&[f32]; N], term: impl Fn([f32; N]) -> f32) -> f32 {
    let len = sources[0].len();
    let mut lanes = [0.0; LANES];
    for index in 0..len / LANES {
        let vectors = load(sources, index);
        for (lane, sum) in lanes.iter_mut().enumerate() {
            *sum += term(pick(&vectors, lane));
        }
    }
    // Opaque, or the compiler narrows the loop above to the width of the last additions below.
    let mut lanes = std::hint::black_box(lanes);
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] += lanes[lane + half];
        }
    }
    (len - len % LANES..len).fold(lanes[0], |total, index| total + term(pick(&sources, index)))
}

#[inline(always)]
fn load<const N: usize>(sources: [&[f32]; N], index: usize) -> [[f32; LANES]; N] {
    let mut vectors = [[0.0; LANES]; N];
    for source in 0..N {
        vectors[source] = sources[source].as_chunks().0[index];
    }
    vectors
}

#[inline(always)]
fn pick<const N: usize>(sources: &[impl AsRef<[f32]>; N], index: usize) -> [f32; N] {
    let mut values = [0.0; N];
    for source in 0..N {
        values[source] = sources[source].as_ref()[index];
    }
    values
}
