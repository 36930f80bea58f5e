//! Whole losses, each with its slopes, in one launch of one cube.

use burn::tensor::Tensor;
use burn_cubecl::cubecl::{self, prelude::*};
use maxent_loss::CriticMix;

use super::{
    bridge::{self, Buffer, Operand, Queued, UNITS, cube},
    sum::{across_lines, along_line},
};

pub fn mean_critic_loss(q: Tensor<3>, target: Tensor<1>, weights: Option<Tensor<1>>) -> Tensor<1> {
    let ([critics, batch, _], weighted) = (q.dims(), weights.is_some());
    let (q, target) = (Operand::new(q), Operand::new(target).values);
    let weights = weights.map_or_else(|| target.clone(), |weights| Operand::new(weights).values);
    let shapes = [[1].into(), q.values.shape.clone()];
    let inputs = [q.values.clone(), target, weights];
    let [loss, slopes] = bridge::compute("critic_loss", inputs, shapes, move |inputs, outputs| {
        let ([q, target, weights], [loss, slopes]) =
            (inputs.map(Buffer::arg), outputs.map(Buffer::arg));
        let (client, one) = (inputs[0].client(), CubeCount::new_single());
        critic_loss::launch(
            client,
            one,
            cube(),
            q,
            target,
            weights,
            loss,
            slopes,
            critics,
            batch,
            weighted,
        );
    });
    bridge::result(loss, [&q], move |gradient| [scaled::<3>(slopes, &gradient)])
}

pub fn mean_actor_loss(
    q: Tensor<3>,
    mix: CriticMix,
    log_prob: Tensor<1>,
    alpha: Tensor<1>,
) -> Tensor<1> {
    let ([critics, batch, _], least) = (q.dims(), mix == CriticMix::Min);
    let (q, log_prob) = (Operand::new(q), Operand::new(log_prob));
    let shapes = [[1].into(), q.values.shape.clone(), [batch].into()];
    let inputs = [q.values.clone(), log_prob.values.clone(), Operand::new(alpha).values];
    let [loss, by_q, by_log_prob] =
        bridge::compute("actor_loss", inputs, shapes, move |inputs, outputs| {
            let [q, log_prob, alpha] = inputs.map(Buffer::arg);
            let [loss, by_q, by_log_prob] = outputs.map(Buffer::arg);
            let (client, one) = (inputs[0].client(), CubeCount::new_single());
            actor_loss::launch(
                client,
                one,
                cube(),
                q,
                log_prob,
                alpha,
                loss,
                by_q,
                by_log_prob,
                critics,
                batch,
                least,
            );
        });
    bridge::result(loss, [&q, &log_prob], move |gradient| {
        [scaled::<3>(by_q, &gradient), scaled::<1>(by_log_prob, &gradient)]
    })
}

pub fn scaled<const D: usize>(slopes: Queued, factor: &Queued) -> Option<Queued> {
    let factor = bridge::plain::<1>(factor.clone()).unsqueeze();
    Some(Operand::new(bridge::plain::<D>(slopes) * factor).values)
}

#[cube(launch)]
fn critic_loss(
    q: &[f32],
    target: &[f32],
    weights: &[f32],
    loss: &mut [f32],
    slopes: &mut [f32],
    critics: usize,
    batch: usize,
    #[comptime] weighted: bool,
) {
    let mut total = 0.0f32;
    for place in range_stepped(UNIT_POS as usize, critics * batch, UNITS) {
        let error = q[place] - target[place % batch];
        let mut slope = error / batch as f32;
        if weighted {
            slope *= weights[place % batch];
        }
        slopes[place] = slope;
        total += 0.5 * error * slope;
    }
    write_sum(total, loss);
}

#[cube(launch)]
fn actor_loss(
    q: &[f32],
    log_prob: &[f32],
    alpha: &[f32],
    loss: &mut [f32],
    by_q: &mut [f32],
    by_log_prob: &mut [f32],
    critics: usize,
    batch: usize,
    #[comptime] least: bool,
) {
    let share = 1.0 / batch as f32;
    let mut total = 0.0f32;
    for row in range_stepped(UNIT_POS as usize, batch, UNITS) {
        let mut lowest = row;
        for place in range_stepped(row, critics * batch, batch) {
            lowest = select(q[place] < q[lowest], place, lowest);
        }
        for place in range_stepped(row, critics * batch, batch) {
            let part = if least { select(place == lowest, 1.0, 0.0) } else { 1.0 / critics as f32 };
            by_q[place] = -share * part;
            total -= share * part * q[place];
        }
        by_log_prob[row] = share * alpha[0];
        total += share * alpha[0] * log_prob[row];
    }
    write_sum(total, loss);
}

#[cube]
fn write_sum(part: f32, sum: &mut [f32]) {
    let total = across_lines(along_line(part));
    if UNIT_POS == 0 {
        sum[0] = total;
    }
}
