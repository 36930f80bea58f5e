//! The definition of each operation in plain Burn operations.
//!
//! These run on any device, and the tuned kernels are tested against them.

use std::{
    f32::consts::{LN_2, TAU},
    ops::Range,
};

use burn::tensor::{
    Tensor,
    activation::{relu, softplus},
};
use maxent_loss::{CriticMix, actor_loss, critic_loss};

use crate::{Adam, LAYER_NORM_EPSILON, LOG_STD_RANGE, Polyak, Sample, StackLayout};

/// See [`crate::dense_stack`].
pub fn dense_stack(layout: &StackLayout, weights: Tensor<1>, input: Tensor<2>) -> Tensor<3> {
    let members = layout.members;
    let weights = weights.reshape([members, layout.weights_per_member()]);
    let mut values: Tensor<3> = input.unsqueeze();
    for layer in layout.layers() {
        let part = |range: Range<usize>| {
            let shape = [members, range.len() / layer.outputs, layer.outputs];
            weights.clone().slice([0..members, range]).reshape(shape)
        };
        values = values.matmul(part(layer.matrix())) + part(layer.bias());
        if layer.normalised {
            let centred = values.clone() - values.mean_dim(2);
            let deviation = (centred.clone().square().mean_dim(2) + LAYER_NORM_EPSILON).sqrt();
            values = centred / deviation * part(layer.gain()) + part(layer.shift());
        }
        if layer.hidden {
            values = relu(values);
        }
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
    // tanh is ±1 in f32 long before this limit, and some GPU drivers give NaN far beyond it.
    let action = unsquashed.clamp(-20.0, 20.0).tanh();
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
