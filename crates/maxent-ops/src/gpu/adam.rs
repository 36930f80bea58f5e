//! Adam and the Polyak step. They write in place, as a captured update needs.

use burn::tensor::Tensor;
use burn_cubecl::cubecl::{self, prelude::*};

use super::bridge::{self, Buffer, Operand, cube};
use crate::{Adam, Polyak};

pub fn adam_step(
    adam: &mut Adam,
    weights: &mut Tensor<1>,
    gradient: Tensor<1>,
    learning_rate: f32,
    polyak: Option<Polyak<'_>>,
) {
    let ([len], tau) = (weights.dims(), polyak.as_ref().map(|polyak| polyak.tau));
    let mut state = vec![&mut adam.corrections, weights, &mut adam.mean, &mut adam.square];
    state.extend(polyak.map(|polyak| polyak.target));
    let shapes = state.iter().map(|tensor| tensor.shape()).collect();
    let tensors = state.iter_mut().map(|tensor| tensor.extract()).chain([gradient]);
    let inputs = tensors.map(|tensor| Operand::new(tensor).values).collect();

    let stepped = bridge::enqueue("adam_step", inputs, shapes, move |mut buffers| {
        let gradient = buffers.pop().expect("the gradient comes last");
        let state: Vec<_> = buffers.into_iter().map(Buffer::into_writable).collect();
        let client = gradient.client();
        count_step::launch(client, CubeCount::new_single(), CubeDim::new_single(), state[0].arg());
        step::launch(
            client,
            gradient.cubes_for(len),
            cube(),
            gradient.arg(),
            state[0].arg(),
            state[1].arg(),
            state[2].arg(),
            state[3].arg(),
            state.get(4).map(Buffer::arg).into(),
            learning_rate,
            tau.unwrap_or(0.0),
        );
        state
    });
    for (tensor, stepped) in state.into_iter().zip(stepped) {
        *tensor = bridge::plain(stepped);
    }
}

/// A launch of its own, since all units of the next one read what it writes.
#[cube(launch)]
fn count_step(corrections: &mut [f32]) {
    corrections[0] = follow(corrections[0], 1.0, comptime!(Adam::RATES[0]));
    corrections[1] = follow(corrections[1], 1.0, comptime!(Adam::RATES[1]));
}

#[cube(launch)]
fn step(
    gradient: &[f32],
    corrections: &[f32],
    weights: &mut [f32],
    means: &mut [f32],
    squares: &mut [f32],
    targets: ComptimeOption<&mut [f32]>,
    learning_rate: f32,
    tau: f32,
) {
    let place = ABSOLUTE_POS;
    if place < weights.len() {
        let slope = gradient[place];
        let mean = follow(means[place], slope, comptime!(Adam::RATES[0]));
        let square = follow(squares[place], slope * slope, comptime!(Adam::RATES[1]));
        let deviation = (square / corrections[1]).sqrt() + comptime!(Adam::EPSILON);
        let weight = weights[place] - mean / corrections[0] / deviation * learning_rate;
        means[place] = mean;
        squares[place] = square;
        weights[place] = weight;
        #[comptime]
        if let ComptimeOption::Some(targets) = targets {
            targets[place] = follow(targets[place], weight, tau);
        }
    }
}

#[cube]
fn follow(value: f32, goal: f32, share: f32) -> f32 {
    value + (goal - value) * share
}
