//! The categorical value head. A *row* is one distribution.

use burn::tensor::Tensor;
use maxent_loss::{CriticMix, Support};
use pulp::{Arch, Simd};
use pulp_macro::with_simd;

use super::{
    bridge::{self, Operand, Values},
    curves::exp_of_negative,
    pool,
    scratch::Scratch,
};

/// Fewer numbers than this are not worth handing to another thread.
const SMALLEST_PIECE: usize = 4096;

pub fn expectation(support: Support, outputs: Tensor<3>) -> Tensor<3> {
    let ([critics, batch, _], outputs) = (outputs.dims(), Operand::new(outputs));
    let atoms: Vec<_> = support.values().collect();
    let Softmax { probabilities, means, .. } = Softmax::of(outputs.values.as_slice(), &atoms);
    bridge::result(means.clone(), [critics, batch, 1], [&outputs], move |gradient| {
        let mut slopes = probabilities.to_vec();
        for ((row, mean), upstream) in slopes.chunks_mut(atoms.len()).zip(means).zip(gradient) {
            row.iter_mut().zip(&atoms).for_each(|(slope, atom)| *slope *= (atom - mean) * upstream);
        }
        [Some(slopes)]
    })
}

pub fn mix(support: Support, mix: CriticMix, outputs: Tensor<3>) -> Tensor<2> {
    let [critics, batch, width] = outputs.dims();
    let atoms: Vec<_> = support.values().collect();
    let Softmax { probabilities, means, .. } = Softmax::of(Values::of(outputs).as_slice(), &atoms);
    let mut mixed = vec![0.0; batch * width];
    for (row, mixed) in mixed.chunks_mut(width).enumerate() {
        let rows = (row..critics * batch).step_by(batch);
        let of = |row: usize| &probabilities[row * width..][..width];
        match mix {
            CriticMix::Min => {
                let lower =
                    |least: usize, at: usize| if means[at] < means[least] { at } else { least };
                mixed.copy_from_slice(of(rows.fold(row, lower)));
            }
            CriticMix::Mean => {
                let share = 1.0 / critics as f32;
                for row in rows {
                    mixed.iter_mut().zip(of(row)).for_each(|(sum, part)| *sum += part * share);
                }
            }
        }
    }
    bridge::plain(mixed, [batch, width])
}

pub fn project(support: Support, next: Tensor<2>, values: Tensor<2>) -> Tensor<2> {
    let ([batch, width], next, values) = (next.dims(), Values::of(next), Values::of(values));
    let (spacing, last) = (support.spacing(), (width - 1) as f32);
    let mut target = vec![0.0; batch * width];
    let rows = next.as_slice().chunks(width).zip(values.as_slice().chunks(width));
    for (target, (next, values)) in target.chunks_mut(width).zip(rows) {
        for (probability, value) in next.iter().zip(values) {
            let place = ((value + Support::LIMIT) / spacing).clamp(0.0, last);
            let lower = (place as u32).min(width as u32 - 2);
            let upwards = (place - lower as f32) * probability;
            target[lower as usize] += probability - upwards;
            target[lower as usize + 1] += upwards;
        }
    }
    bridge::plain(target, [batch, width])
}

pub fn mean_loss(outputs: Tensor<3>, target: Tensor<2>, weights: Option<Tensor<1>>) -> Tensor<1> {
    let ([batch, width], outputs) = (target.dims(), Operand::new(outputs));
    let (target, weights) = (Values::of(target), weights.map(Values::of));
    let logits = outputs.values.as_slice();
    let Softmax { probabilities, log_sums, .. } = Softmax::of(logits, &vec![0.0; width]);
    let (mut slopes, mut total) = (probabilities.to_vec(), 0.0);
    for (row, (slopes, logits)) in slopes.chunks_mut(width).zip(logits.chunks(width)).enumerate() {
        let target = &target.as_slice()[row % batch * width..][..width];
        let weight = weights.as_ref().map_or(1.0, |weights| weights.as_slice()[row % batch]);
        let (share, mass) = (weight / batch as f32, sum(target.iter().copied()));
        total += share * (mass * log_sums[row] - dot(target, logits));
        for (slope, wanted) in slopes.iter_mut().zip(target) {
            *slope = (*slope * mass - wanted) * share;
        }
    }
    bridge::result(vec![total], [1], [&outputs], move |gradient| {
        slopes.iter_mut().for_each(|slope| *slope *= gradient[0]);
        [Some(slopes)]
    })
}

struct Softmax {
    probabilities: Scratch,
    /// Of each row, over the atoms.
    means: Vec<f32>,
    /// `ln Σ exp` of each row.
    log_sums: Vec<f32>,
}

impl Softmax {
    fn of(logits: &[f32], atoms: &[f32]) -> Self {
        let rows = logits.len() / atoms.len();
        let mut probabilities = Scratch::new(logits.len());
        let (mut means, mut log_sums) = (vec![0.0; rows], vec![0.0; rows]);
        let piece = if logits.len() < 2 * SMALLEST_PIECE { rows } else { rows.div_ceil(2) }.max(1);
        let mut pieces: Vec<_> = (logits.chunks(piece * atoms.len()))
            .zip(probabilities.chunks_mut(piece * atoms.len()))
            .zip(means.chunks_mut(piece).zip(log_sums.chunks_mut(piece)))
            .collect();
        pool::for_each(&mut pieces, |((logits, probabilities), (means, log_sums))| {
            softmax(logits, atoms, probabilities, [means, log_sums]);
        });
        Self { probabilities, means, log_sums }
    }
}

#[with_simd(softmax = Arch::new())]
#[inline(always)]
fn softmax_on<'a, S: Simd>(
    _simd: S,
    logits: &'a [f32],
    atoms: &'a [f32],
    probabilities: &'a mut [f32],
    results: [&'a mut [f32]; 2],
) {
    let (width, [means, log_sums]) = (atoms.len(), results);
    let rows = probabilities.chunks_exact_mut(width).zip(logits.chunks_exact(width));
    for ((row, logits), largest) in rows.zip(&mut *log_sums) {
        *largest = logits.iter().copied().fold(f32::MIN, f32::max);
        row.iter_mut().zip(logits).for_each(|(shifted, logit)| *shifted = logit - *largest);
    }
    probabilities.iter_mut().for_each(|value| *value = exp_of_negative(*value));
    for ((row, mean), log_sum) in probabilities.chunks_exact_mut(width).zip(means).zip(log_sums) {
        let total = sum(row.iter().copied());
        let share = total.recip();
        (*mean, *log_sum) = (dot(row, atoms) * share, *log_sum + total.ln());
        row.iter_mut().for_each(|value| *value *= share);
    }
}

#[inline(always)]
fn sum(terms: impl Iterator<Item = f32>) -> f32 {
    terms.fold(0.0, f32::algebraic_add)
}

#[inline(always)]
fn dot(left: &[f32], right: &[f32]) -> f32 {
    sum(left.iter().zip(right).map(|(left, right)| left * right))
}
