//! The definition of each operation in plain Burn operations.
//!
//! These run on any device, and the tuned kernels are tested against them.

use std::f32::consts::{LN_2, TAU};

use burn::tensor::{Tensor, activation::softplus};
use maxent_loss::{CriticMix, actor_loss, critic_loss};

use crate::{
    Adam, Block, Blueprint, LOG_STD_RANGE, NORM_EPSILON, Polyak, Sample, activation::TANH_LIMIT,
};

/// See [`crate::dense_stack`].
pub fn dense_stack(blueprint: &Blueprint, weights: Tensor<1>, input: Tensor<2>) -> Tensor<3> {
    let members = blueprint.members;
    let weights = weights.reshape([members, blueprint.weights_per_member()]);
    let mut values: Tensor<3> = input.unsqueeze();
    for placed in blueprint.placed() {
        let parts = placed.parts().map(|part| {
            let shape = [members, part.range.len() / placed.outputs, placed.outputs];
            weights.clone().slice([0..members, part.range]).reshape(shape)
        });
        let parts: Vec<_> = parts.collect();
        values = match placed.block {
            Block::Linear(_) => values.matmul(parts[0].clone()) + parts[1].clone(),
            Block::LayerNorm => {
                let centred = values.clone() - values.mean_dim(2);
                let deviation = (centred.clone().square().mean_dim(2) + NORM_EPSILON).sqrt();
                centred / deviation * parts[0].clone() + parts[1].clone()
            }
            Block::Activation(activation) => activation.apply(values),
        };
    }
    values
}

/// See [`crate::squashed_gaussian`].
pub fn squashed_gaussian(head: Tensor<2>, noise: Tensor<2>) -> Sample {
    let [batch, actions] = noise.dims();
    let noise = noise.without_autodiff();
    let mean = head.clone().narrow(1, 0, actions);
    let log_std = head.narrow(1, actions, actions).clamp(LOG_STD_RANGE[0], LOG_STD_RANGE[1]);
    let unsquashed = mean + log_std.clone().exp() * noise.clone();
    let gaussian = noise.square() * -0.5 - 0.5 * TAU.ln() - log_std;
    // ln(1 − tanh² u) = 2 (ln 2 − u − softplus(−2u))
    let log_slope = (unsquashed.clone() + softplus(unsquashed.clone() * -2.0, 1.0) - LN_2) * -2.0;
    let action = unsquashed.clamp(-TANH_LIMIT, TANH_LIMIT).tanh();
    Sample { action, log_prob: (gaussian - log_slope).sum_dim(1).reshape([batch]) }
}

/// See [`crate::join_columns`].
pub fn join_columns(left: Tensor<2>, right: Tensor<2>) -> Tensor<2> {
    Tensor::cat(vec![left, right], 1)
}

/// See [`crate::mean_critic_loss`].
pub fn mean_critic_loss(q: Tensor<3>, target: Tensor<1>, weights: Option<Tensor<1>>) -> Tensor<1> {
    let weights = weights.map(Tensor::without_autodiff);
    weights.into_iter().fold(critic_loss(q.squeeze_dim(2), target), Tensor::mul).mean()
}

/// See [`crate::mean_actor_loss`].
pub fn mean_actor_loss(
    q: Tensor<3>,
    mix: CriticMix,
    log_prob: Tensor<1>,
    alpha: Tensor<1>,
) -> Tensor<1> {
    actor_loss(mix.apply(q).reshape([-1]), log_prob, alpha).mean()
}

/// See [`crate::adam_step`].
pub fn adam_step(
    adam: &mut Adam,
    weights: &mut Tensor<1>,
    gradient: Tensor<1>,
    learning_rate: f32,
    polyak: Option<Polyak<'_>>,
) {
    let [mean_correction, square_correction] = [0, 1].map(|index| {
        let rate = Adam::RATES[index];
        adam.corrections.clone().narrow(0, index, 1) * (1.0 - rate) + rate
    });
    Polyak { target: &mut adam.mean, tau: Adam::RATES[0] }.follow(gradient.clone());
    Polyak { target: &mut adam.square, tau: Adam::RATES[1] }.follow(gradient.square());
    let deviation = (adam.square.clone() / square_correction.clone()).sqrt() + Adam::EPSILON;
    let step = adam.mean.clone() / mean_correction.clone() / deviation * learning_rate;
    weights.inplace(|weights| weights - step);
    adam.corrections = Tensor::cat(vec![mean_correction, square_correction], 0);
    if let Some(polyak) = polyak {
        polyak.follow(weights.clone());
    }
}
