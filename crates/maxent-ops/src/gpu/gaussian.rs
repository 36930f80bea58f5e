//! The squashed Gaussian, with a unit for each row.

use std::f32::consts::{LN_2, TAU};

use burn::tensor::Tensor;
use burn_cubecl::cubecl::{self, prelude::*};

use super::bridge::{self, Operand, Queued, cube};
use crate::{LOG_STD_RANGE, Sample};

pub fn squashed_gaussian(head: Tensor<2>, noise: Tensor<2>) -> Sample {
    let [batch, width] = noise.dims();
    let (head, noise) = (Operand::new(head), Operand::new(noise).values);
    let [action, log_prob] = bridge::compute(
        "squashed_gaussian",
        [head.values.clone(), noise.clone()],
        [[batch, width].into(), [batch].into()],
        move |[head, noise], [action, log_prob]| {
            let (client, cubes) = (head.client(), head.cubes_for(batch));
            let [head, noise, action, log_prob] = [head, noise, action, log_prob].map(|b| b.arg());
            squash::launch(client, cubes, cube(), head, noise, action, log_prob, batch, width);
        },
    );
    let backward = |of_action: bool| {
        let (head, noise) = (head.values.clone(), noise.clone());
        move |gradient: Queued| {
            let shape = head.shape.clone();
            let inputs = [head, noise, gradient];
            bridge::compute("squash_backward", inputs, [shape], move |inputs, [result]| {
                let (client, cubes) = (result.client(), result.cubes_for(batch));
                let ([head, noise, gradient], result) = (inputs.map(|b| b.arg()), result.arg());
                squash_backward::launch(
                    client,
                    cubes,
                    cube(),
                    head,
                    noise,
                    gradient,
                    result,
                    batch,
                    width,
                    of_action,
                );
            })
            .map(Some)
        }
    };
    Sample {
        action: bridge::result(action, [&head], backward(true)),
        log_prob: bridge::result(log_prob, [&head], backward(false)),
    }
}

#[derive(CubeType)]
struct Draw {
    log_std: f32,
    offset: f32,
    /// The absolute value before the tanh.
    size: f32,
    /// `exp(−2 size)`, from which follow the tanh, its slope and the slope's logarithm.
    decay: f32,
    action: f32,
}

#[cube]
fn draw(mean: f32, unclamped: f32, noise: f32) -> Draw {
    let (lowest, highest) = (comptime!(LOG_STD_RANGE[0]), comptime!(LOG_STD_RANGE[1]));
    let log_std: f32 =
        select(unclamped < lowest, lowest, select(unclamped > highest, highest, unclamped));
    let offset = log_std.exp() * noise;
    let size: f32 = (mean + offset).abs();
    let decay: f32 = (size * -2.0f32).exp();
    let tanh = (1.0 - decay) / (1.0 + decay);
    Draw { log_std, offset, size, decay, action: select(mean + offset < 0.0, -tanh, tanh) }
}

#[cube(launch)]
fn squash(
    head: &[f32],
    noise: &[f32],
    actions: &mut [f32],
    log_probs: &mut [f32],
    batch: usize,
    width: usize,
) {
    let row = ABSOLUTE_POS;
    if row < batch {
        let mut log_prob = 0.0f32;
        for column in 0..width {
            let (mean, noise) = (2 * row * width + column, noise[row * width + column]);
            let drawn = draw(head[mean], head[mean + width], noise);
            let log_slope = 2.0 * (LN_2 - drawn.size - (1.0 + drawn.decay).ln());
            log_prob -= 0.5 * noise * noise + comptime!(0.5 * TAU.ln()) + drawn.log_std + log_slope;
            actions[row * width + column] = drawn.action;
        }
        log_probs[row] = log_prob;
    }
}

/// `gradient` is that of the actions, or else of the log-probabilities.
#[cube(launch)]
fn squash_backward(
    head: &[f32],
    noise: &[f32],
    gradient: &[f32],
    head_gradient: &mut [f32],
    batch: usize,
    width: usize,
    #[comptime] of_action: bool,
) {
    let row = ABSOLUTE_POS;
    if row < batch {
        for column in 0..width {
            let (mean, place) = (2 * row * width + column, row * width + column);
            let drawn = draw(head[mean], head[mean + width], noise[place]);
            let by_mean = if of_action {
                gradient[place] * 4.0 * drawn.decay / ((1.0 + drawn.decay) * (1.0 + drawn.decay))
            } else {
                gradient[row] * 2.0 * drawn.action
            };
            let mut by_log_std = by_mean * drawn.offset;
            if comptime!(!of_action) {
                by_log_std -= gradient[row];
            }
            head_gradient[mean] = by_mean;
            head_gradient[mean + width] =
                select(drawn.log_std == head[mean + width], by_log_std, 0.0);
        }
    }
}
