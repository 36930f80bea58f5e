//! Whole losses as single nodes of the graph. Their arithmetic is slight; what is saved is Burn's
//! work for each of the nodes that they replace.

use burn::tensor::Tensor;
use maxent_loss::CriticMix;

use super::bridge::{self, Operand, Values};

pub fn mean_critic_loss(q: Tensor<3>, target: Tensor<1>, weights: Option<Tensor<1>>) -> Tensor<1> {
    let (q, target, weights) = (Operand::new(q), Values::of(target), weights.map(Values::of));
    let (target, weights) = (target.as_slice(), weights.as_ref().map(Values::as_slice));
    let share = 1.0 / target.len() as f32;
    let mut slopes = q.values.as_slice().to_vec();
    let each = slopes.chunks_mut(target.len()).map(|q| critic_slopes(q, target, weights, share));
    let loss = each.sum();
    bridge::result(vec![loss], [1], [&q], move |gradient| [scaled(slopes, gradient[0])])
}

/// The loss of one critic's values, where each sample counts `share`. They become its gradient.
pub fn critic_slopes(q: &mut [f32], target: &[f32], weights: Option<&[f32]>, share: f32) -> f32 {
    let mut total = 0.0;
    for (row, (value, target)) in q.iter_mut().zip(target).enumerate() {
        let error = *value - target;
        *value = error * weights.map_or(share, |weights| weights[row] * share);
        total += error * *value;
    }
    0.5 * total
}

pub fn mean_actor_loss(
    q: Tensor<3>,
    mix: CriticMix,
    log_prob: Tensor<1>,
    alpha: Tensor<1>,
) -> Tensor<1> {
    let [_, batch, _] = q.dims();
    let (q, log_prob) = (Operand::new(q), Operand::new(log_prob));
    let (values, alpha) = (q.values.as_slice(), Values::of(alpha).as_slice()[0]);
    let share = 1.0 / batch as f32;
    let (loss, slopes) = actor_slopes(values, mix, log_prob.values.as_slice(), alpha, share);
    bridge::result(vec![loss], [1], [&q, &log_prob], move |gradient| {
        [scaled(slopes, gradient[0]), Some(vec![gradient[0] * alpha * share; batch])]
    })
}

/// The actor's loss, where each sample counts `share`, and its gradient by the critics' `values`.
pub fn actor_slopes(
    values: &[f32],
    mix: CriticMix,
    log_probs: &[f32],
    alpha: f32,
    share: f32,
) -> (f32, Vec<f32>) {
    let (critics, batch) = (values.len() / log_probs.len(), log_probs.len());
    let slopes = match mix {
        CriticMix::Mean => vec![-share / critics as f32; values.len()],
        CriticMix::Min => {
            let mut slopes = vec![0.0; values.len()];
            for row in 0..batch {
                let places = (1..critics).map(|critic| critic * batch + row);
                let lower = |least, at| if values[at] < values[least] { at } else { least };
                slopes[places.fold(row, lower)] = -share;
            }
            slopes
        }
    };
    let loss = alpha * share * log_probs.iter().sum::<f32>()
        + values.iter().zip(&slopes).map(|(value, slope)| value * slope).sum::<f32>();
    (loss, slopes)
}

fn scaled(mut slopes: Vec<f32>, factor: f32) -> Option<Vec<f32>> {
    slopes.iter_mut().for_each(|slope| *slope *= factor);
    Some(slopes)
}
