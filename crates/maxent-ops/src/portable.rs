//! The definition of each operation in plain Burn operations.
//!
//! These run on any device, and the tuned kernels are tested against them.

use std::f32::consts::{LN_2, TAU};

use burn::tensor::{Tensor, activation::softplus};
use maxent_loss::{CriticMix, ValueHead, actor_loss};

use crate::{
    Adam, Block, Blueprint, LOG_STD_RANGE, NORM_EPSILON, Part, Pass, Polyak, Sample, Statistics,
    activation::TANH_LIMIT, blueprint::LENGTH_EPSILON,
};

/// See [`crate::dense_stack`].
pub fn dense_stack(
    blueprint: &Blueprint,
    weights: Tensor<1>,
    input: Tensor<2>,
    statistics: Statistics,
) -> Pass {
    let members = blueprint.members;
    let by_member = |all: &Tensor<1>, part: Part| {
        let columns = part.shape[part.shape.len() - 1];
        let shape = [members, part.range.len() / columns, columns];
        all.clone().reshape([members as i64, -1]).slice([0..members, part.range]).reshape(shape)
    };
    let mut values = input.unsqueeze::<3>();
    let mut measured = Vec::new();
    for placed in blueprint.placed() {
        let mut parts = placed.parts().map(|part| by_member(&weights, part));
        let mut part = || parts.next().expect("a block uses its own parts");
        let moments = |values: &Tensor<3>, axis: usize| {
            let mean = values.clone().mean_dim(axis);
            vec![mean.clone(), (values.clone() - mean).square().mean_dim(axis)]
        };
        let standardised = |values: Tensor<3>, moments: &[Tensor<3>]| {
            (values - moments[0].clone()) / (moments[1].clone() + NORM_EPSILON).sqrt()
        };
        values = match (placed.block, &statistics) {
            (Block::Linear(linear), _) if linear.bias => values.matmul(part()) + part(),
            (Block::Linear(_), _) => values.matmul(part()),
            (Block::LayerNorm, _) => {
                standardised(values.clone(), &moments(&values, 2)) * part() + part()
            }
            (Block::BatchNorm, Statistics::Given(given)) => {
                let given = given.clone().without_autodiff();
                let moments: Vec<_> =
                    placed.statistics().map(|part| by_member(&given, part)).collect();
                standardised(values, &moments) * part() + part()
            }
            (Block::BatchNorm, Statistics::OfBatch { .. }) => {
                let moments = moments(&values, 1);
                let of_each = |moment: &Tensor<3>| {
                    moment.clone().without_autodiff().expand([members, 1, placed.outputs])
                };
                measured.extend(moments.iter().map(of_each));
                standardised(values, &moments) * part() + part()
            }
            (Block::Activation(activation), _) => activation.apply(values),
        };
    }
    if let Statistics::OfBatch { shown } = statistics {
        values = values.slice_dim(1, 0..shown);
    }
    let statistics = (!measured.is_empty()).then(|| Tensor::cat(measured, 2).reshape([-1]));
    Pass { output: values, statistics }
}

/// See [`crate::constrain`].
pub fn constrain(blueprint: &Blueprint, weights: &mut Tensor<1>) {
    let members = blueprint.members;
    let mut all = weights.extract().reshape([members, blueprint.weights_per_member()]);
    for (range, outputs) in blueprint.unit_matrices() {
        let (place, len) = ([0..members, range.clone()], range.len());
        let matrices = all.clone().slice(place.clone()).reshape([members, len / outputs, outputs]);
        let lengths = (matrices.clone().square().sum_dim(1) + LENGTH_EPSILON).sqrt();
        all = all.slice_assign(place, (matrices / lengths).reshape([members, len]));
    }
    *weights = all.reshape([-1]);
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
    mean_value_loss(ValueHead::Scalar, q, target.unsqueeze_dim(1), weights)
}

/// See [`crate::mean_value_loss`].
pub fn mean_value_loss(
    head: ValueHead,
    outputs: Tensor<3>,
    target: Tensor<2>,
    weights: Option<Tensor<1>>,
) -> Tensor<1> {
    let weights = weights.map(Tensor::without_autodiff);
    weights.into_iter().fold(head.loss(outputs, target), Tensor::mul).mean()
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
