use burn::tensor::Tensor;
use pulp::{Arch, Simd};
use pulp_macro::with_simd;

use super::{
    bridge::Values,
    pool, scratch,
    vector::{Vector, each},
};
use crate::{Adam, Polyak};

/// Fewer weights than this are not worth handing to another thread.
const SMALLEST_PIECE: usize = 4096;
const MOST_PIECES: usize = 16;

/// The moments of a dead unit decay into denormal numbers, on which many CPUs crawl.
const NEGLIGIBLE: f32 = 1e-30;

pub fn adam_step(
    adam: &mut Adam,
    weights: &mut Tensor<1>,
    gradient: Tensor<1>,
    learning_rate: f32,
    polyak: Option<Polyak<'_>>,
) {
    let tau = polyak.as_ref().map_or(0.0, |polyak| polyak.tau);
    let gradient = Values::of(gradient);
    let [mut new_weights, mut mean, mut square, mut corrections] =
        [&mut *weights, &mut adam.mean, &mut adam.square, &mut adam.corrections]
            .map(|tensor| Values::of(tensor.extract()));
    let mut target = polyak.map(|polyak| (Values::of(polyak.target.extract()), polyak.target));

    for (correction, rate) in corrections.as_mut_slice().iter_mut().zip(Adam::RATES) {
        *correction = *correction * (1.0 - rate) + rate;
    }
    let step_size = learning_rate / corrections.as_slice()[0];
    let square_scale = 1.0 / corrections.as_slice()[1];

    let len = gradient.as_slice().len();
    let piece = len.div_ceil(1 << (len / SMALLEST_PIECE).clamp(1, MOST_PIECES).ilog2()).max(1);
    let mut targets = target.as_mut().map(|(values, _)| values.as_mut_slice().chunks_mut(piece));
    let mut pieces: Vec<_> = (new_weights.as_mut_slice().chunks_mut(piece))
        .zip(gradient.as_slice().chunks(piece))
        .zip(mean.as_mut_slice().chunks_mut(piece).zip(square.as_mut_slice().chunks_mut(piece)))
        .map(|piece| (piece, targets.as_mut().and_then(Iterator::next)))
        .collect();
    pool::for_each(&mut pieces, |(((weights, gradient), (mean, square)), target)| {
        let rates = Rates { step_size, square_scale, tau };
        step([weights, mean, square], target.as_deref_mut(), gradient, rates);
    });

    if len >= SMALLEST_PIECE {
        // The next backward pass will want just such a buffer.
        scratch::give_back(gradient.into_vec().unwrap_or_default());
    }
    *weights = new_weights.into_tensor();
    adam.mean = mean.into_tensor();
    adam.square = square.into_tensor();
    adam.corrections = corrections.into_tensor();
    if let Some((values, target)) = target {
        *target = values.into_tensor();
    }
}

#[derive(Clone, Copy)]
struct Rates {
    step_size: f32,
    square_scale: f32,
    tau: f32,
}

#[with_simd(step = Arch::new())]
#[inline(always)]
fn step_on<'a, S: Simd>(
    simd: S,
    state: [&'a mut [f32]; 3],
    target: Option<&'a mut [f32]>,
    gradient: &'a [f32],
    rates: Rates,
) {
    let (len, [weights, mean, square]) = (gradient.len(), state);
    let Some(target) = target else {
        return each!(simd, len, [weights, mean, square], [gradient], |state, [gradient]| {
            stepped(state, gradient, rates)
        });
    };
    each!(
        simd,
        len,
        [weights, mean, square, target],
        [gradient],
        |[state @ .., target], [gradient]| {
            let [weight, mean, square] = stepped(state, gradient, rates);
            [weight, mean, square, target + (weight - target) * rates.tau]
        }
    );
}

#[inline(always)]
fn stepped<S: Simd>(state: [Vector<S>; 3], gradient: Vector<S>, rates: Rates) -> [Vector<S>; 3] {
    let [weight, mean, square] = state;
    let mean = flushed(mean + (gradient - mean) * Adam::RATES[0]);
    let square = flushed(square + (gradient * gradient - square) * Adam::RATES[1]);
    let deviation = (square * rates.square_scale).sqrt() + Adam::EPSILON;
    [weight - mean * rates.step_size / deviation, mean, square]
}

#[inline(always)]
fn flushed<S: Simd>(moment: Vector<S>) -> Vector<S> {
    moment.zero_unless_above(moment.abs(), NEGLIGIBLE)
}
