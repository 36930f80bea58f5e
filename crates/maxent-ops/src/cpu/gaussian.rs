use std::{
    f32::consts::{LN_2, TAU},
    sync::Arc,
};

use burn::tensor::Tensor;

use super::bridge::{self, Operand, Values};
use crate::{LOG_STD_RANGE, Sample};

/// What the gradients need of one action.
#[derive(Clone, Copy)]
pub struct Draw {
    pub action: f32,
    /// The derivative of the tanh.
    slope: f32,
    /// `std · noise`, or `None` where the deviation was clamped and so has no gradient.
    offset: Option<f32>,
}

/// The `width` actions of each row, and each row's log-probability.
pub fn draw(head: &[f32], noise: &[f32], width: usize) -> (Vec<Draw>, Vec<f32>) {
    let mut draws = Vec::with_capacity(noise.len());
    let mut log_probs = Vec::with_capacity(noise.len() / width);
    for (head, noise) in head.chunks(2 * width).zip(noise.chunks(width)) {
        let (means, log_stds) = head.split_at(width);
        let mut log_prob = 0.0;
        for ((mean, &unclamped), noise) in means.iter().zip(log_stds).zip(noise) {
            let log_std = unclamped.clamp(LOG_STD_RANGE[0], LOG_STD_RANGE[1]);
            let offset = log_std.exp() * noise;
            let unsquashed = mean + offset;
            // One exponential gives the tanh, its slope and the slope's logarithm.
            let decay = (-2.0 * unsquashed.abs()).exp();
            let log_slope = 2.0 * (LN_2 - unsquashed.abs() - (1.0 + decay).ln());
            log_prob += -0.5 * noise * noise - 0.5 * TAU.ln() - log_std - log_slope;
            draws.push(Draw {
                action: ((1.0 - decay) / (1.0 + decay)).copysign(unsquashed),
                slope: 4.0 * decay / ((1.0 + decay) * (1.0 + decay)),
                offset: (log_std == unclamped).then_some(offset),
            });
        }
        log_probs.push(log_prob);
    }
    (draws, log_probs)
}

pub fn squashed_gaussian(head: Tensor<2>, noise: Tensor<2>) -> Sample {
    let [batch, width] = noise.dims();
    let head = Operand::new(head);
    let (draws, log_probs) = draw(head.values.as_slice(), Values::of(noise).as_slice(), width);
    let actions = draws.iter().map(|draw| draw.action).collect();
    let draws = Arc::new(draws);
    let same_draws = draws.clone();
    Sample {
        action: bridge::result(actions, [batch, width], [&head], move |gradient| {
            [Some(head_gradient(&draws, width, |row, column| {
                [gradient[row * width + column], 0.0]
            }))]
        }),
        log_prob: bridge::result(log_probs, [batch], [&head], move |gradient| {
            [Some(head_gradient(&same_draws, width, |row, _| [0.0, gradient[row]]))]
        }),
    }
}

/// `upstream` gives the gradients of the action in a row and column, and of that row's log-probability.
pub fn head_gradient(
    draws: &[Draw],
    width: usize,
    upstream: impl Fn(usize, usize) -> [f32; 2],
) -> Vec<f32> {
    let mut gradient = vec![0.0; 2 * draws.len()];
    for (row, (head, draws)) in gradient.chunks_mut(2 * width).zip(draws.chunks(width)).enumerate()
    {
        for (column, draw) in draws.iter().enumerate() {
            let [by_action, by_log_prob] = upstream(row, column);
            let by_unsquashed = by_action * draw.slope + by_log_prob * 2.0 * draw.action;
            head[column] = by_unsquashed;
            head[width + column] =
                draw.offset.map_or(0.0, |offset| by_unsquashed * offset - by_log_prob);
        }
    }
    gradient
}
