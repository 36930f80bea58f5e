use std::{
    f32::consts::{LN_2, TAU},
    sync::Arc,
};

use burn::tensor::Tensor;

use super::bridge::{self, Operand, Values};
use crate::{LOG_STD_RANGE, Sample};

/// What the gradients need of one action.
#[derive(Clone, Copy)]
struct Draw {
    action: f32,
    /// The derivative of the tanh.
    slope: f32,
    /// `std · noise`, or `None` where the deviation was clamped and so has no gradient.
    offset: Option<f32>,
}

pub fn squashed_gaussian(head: Tensor<2>, noise: Tensor<2>) -> Sample {
    let [batch, width] = noise.dims();
    let (head, noise) = (Operand::new(head), Values::of(noise));
    let mut draws = Vec::with_capacity(batch * width);
    let mut log_probs = Vec::with_capacity(batch);
    for (head, noise) in
        head.values.as_slice().chunks(2 * width).zip(noise.as_slice().chunks(width))
    {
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

    let actions = draws.iter().map(|draw| draw.action).collect();
    let draws = Arc::new(draws);
    let same_draws = draws.clone();
    Sample {
        action: bridge::result(actions, [batch, width], [&head], move |gradient| {
            head_gradient(&draws, width, |row, column, draw| {
                (gradient[row * width + column] * draw.slope, 0.0)
            })
        }),
        log_prob: bridge::result(log_probs, [batch], [&head], move |gradient| {
            head_gradient(&same_draws, width, |row, _, draw| {
                (gradient[row] * 2.0 * draw.action, -gradient[row])
            })
        }),
    }
}

/// `partials` gives the derivatives by the unsquashed action, and by the log deviation directly.
fn head_gradient(
    draws: &[Draw],
    width: usize,
    partials: impl Fn(usize, usize, Draw) -> (f32, f32),
) -> [Option<Vec<f32>>; 1] {
    let mut gradient = vec![0.0; 2 * draws.len()];
    for (row, (head, draws)) in gradient.chunks_mut(2 * width).zip(draws.chunks(width)).enumerate()
    {
        for (column, &draw) in draws.iter().enumerate() {
            let (by_unsquashed, by_log_std) = partials(row, column, draw);
            head[column] = by_unsquashed;
            head[width + column] =
                draw.offset.map_or(0.0, |offset| by_unsquashed * offset + by_log_std);
        }
    }
    [Some(gradient)]
}
