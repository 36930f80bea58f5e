//! The dense stack. A *block* is some rows of the batch in one member; one thread takes a block
//! through all layers, so threads meet only once in each direction.

use std::{mem, ops::Range};

use burn::tensor::Tensor;

use super::{
    bridge::{self, Operand},
    matrix::Matrix,
    pool,
    rows::{self, Norm, Normalised},
    scratch::{self, Scratch},
};
use crate::layers::{Layer, Layers};

/// Below this many multiplications, handing a block to another thread costs more than it saves.
const SMALLEST_SHARED_BLOCK: usize = 30_000;
/// Each block reads all its member's weights and writes a gradient for them, so blocks are cut
/// finer than two cores need only where they keep this many rows and multiplications.
const EFFICIENT_ROWS: usize = 128;
const EFFICIENT_BLOCK: usize = 16_000_000;
const MOST_BLOCKS: usize = 16;

pub fn dense_stack(stack: Layers, weights: Tensor<1>, input: Tensor<2>) -> Tensor<3> {
    let batch = input.dims()[0];
    let (weights, input) = (Operand::new(weights), Operand::new(input));
    let wanted = Wanted { weights: weights.is_tracked(), input: input.is_tracked() };
    let plan = Plan::new(stack, batch);
    let keep = wanted.weights || wanted.input;
    let (output, blocks) = plan.forward(weights.values.as_slice(), input.values.as_slice(), keep);
    let kept = (weights.values.clone(), input.values.clone());
    let shape = [plan.members, batch, plan.outputs];
    bridge::result(output, shape, [&weights, &input], move |gradient| {
        plan.backward(kept.0.as_slice(), kept.1.as_slice(), blocks, gradient, wanted)
    })
}

#[derive(Clone, Copy)]
struct Wanted {
    weights: bool,
    input: bool,
}

struct Plan {
    layers: Vec<Layer>,
    members: usize,
    weights_per_member: usize,
    inputs: usize,
    outputs: usize,
    batch: usize,
    rows_per_block: usize,
}

struct Block {
    member: usize,
    rows: Range<usize>,
    hidden: Vec<Activations>,
}

/// What the backward pass needs of one hidden layer. Only normalised layers fill the last two.
#[derive(Default)]
struct Activations {
    output: Scratch,
    standardised: Scratch,
    scales: Scratch,
}

impl Plan {
    fn new(stack: Layers, batch: usize) -> Self {
        let Layers { layers, members, weights_per_member, inputs, outputs } = stack;
        let work = batch * weights_per_member;
        let efficient = (batch / EFFICIENT_ROWS).min(work / EFFICIENT_BLOCK);
        let efficient = 1 << efficient.min(MOST_BLOCKS / members).max(1).ilog2();
        let halved = members == 1 && batch >= 16 && work >= 2 * SMALLEST_SHARED_BLOCK;
        let blocks_per_member = if halved { efficient.max(2) } else { efficient };
        Self {
            layers,
            members,
            weights_per_member,
            inputs,
            outputs,
            batch,
            rows_per_block: batch.div_ceil(blocks_per_member).max(1),
        }
    }

    fn for_each<T: Send>(&self, tasks: &mut [T], work: impl Fn(&mut T) + Sync) {
        if self.rows_per_block * self.weights_per_member < SMALLEST_SHARED_BLOCK {
            tasks.iter_mut().for_each(work);
        } else {
            pool::for_each(tasks, work);
        }
    }

    fn operands<'a>(&self, block: &Block, weights: &'a [f32], input: &'a [f32]) -> [&'a [f32]; 2] {
        [
            &weights[block.member * self.weights_per_member..][..self.weights_per_member],
            &input[block.rows.start * self.inputs..block.rows.end * self.inputs],
        ]
    }

    fn forward(&self, weights: &[f32], input: &[f32], keep: bool) -> (Vec<f32>, Vec<Block>) {
        let mut output = vec![0.0; self.members * self.batch * self.outputs];
        let mut unclaimed = &mut output[..];
        let mut tasks = Vec::new();
        for member in 0..self.members {
            for start in (0..self.batch).step_by(self.rows_per_block) {
                let rows = start..self.batch.min(start + self.rows_per_block);
                let output = claim(&mut unclaimed, rows.len() * self.outputs);
                tasks.push((Block { member, rows, hidden: Vec::new() }, output));
            }
        }
        self.for_each(&mut tasks, |(block, output)| {
            let [weights, input] = self.operands(block, weights, input);
            let hidden = forward_block(&self.layers, weights, input, output);
            if keep {
                block.hidden = hidden;
            }
        });
        let blocks = tasks.into_iter().map(|(block, _)| block).collect();
        (output, blocks)
    }

    fn backward(
        &self,
        weights: &[f32],
        input: &[f32],
        blocks: Vec<Block>,
        output_gradient: &[f32],
        wanted: Wanted,
    ) -> [Option<Vec<f32>>; 2] {
        let sized = |wanted: bool, len: usize| if wanted { len } else { 0 };
        let per_member = sized(wanted.weights, self.weights_per_member);
        let per_row = sized(wanted.input, self.inputs);
        let mut weight_gradient = scratch::take(self.members * per_member);
        if blocks.is_empty() {
            weight_gradient.fill(0.0);
        }
        let mut input_gradient = vec![0.0; self.batch * per_row];
        // The first block to touch a part of a result writes it. The others write beside it, and
        // are added afterwards in order.
        let mut extra_weights =
            Scratch::new(blocks.len().saturating_sub(self.members) * per_member);
        let mut extra_inputs = Scratch::new((self.members - 1) * self.batch * per_row);
        let mut weight_places = [&mut weight_gradient[..], &mut extra_weights[..]];
        let mut input_places = [&mut input_gradient[..], &mut extra_inputs[..]];
        let mut tasks: Vec<_> = (blocks.into_iter())
            .map(|block| {
                let weights = claim(&mut weight_places[block.rows.start.min(1)], per_member);
                let input =
                    claim(&mut input_places[block.member.min(1)], block.rows.len() * per_row);
                (block, weights, input)
            })
            .collect();
        self.for_each(&mut tasks, |(block, weight_gradient, input_gradient)| {
            let first = (block.member * self.batch + block.rows.start) * self.outputs;
            let mut gradient = Scratch::new(block.rows.len() * self.outputs);
            gradient.copy_from_slice(&output_gradient[first..][..block.rows.len() * self.outputs]);
            backward_block(
                &self.layers,
                self.operands(block, weights, input),
                mem::take(&mut block.hidden),
                gradient,
                wanted.weights.then_some(weight_gradient),
                wanted.input.then_some(input_gradient),
            );
        });
        add_parts(&mut weight_gradient, self.members, &extra_weights);
        add_parts(&mut input_gradient, 1, &extra_inputs);
        [wanted.weights.then_some(weight_gradient), wanted.input.then_some(input_gradient)]
    }
}

fn claim<'a>(unclaimed: &mut &'a mut [f32], len: usize) -> &'a mut [f32] {
    unclaimed.split_off_mut(..len).expect("the blocks add up to the whole")
}

/// Adds to each of `count` totals its equal share of `parts`, which are each as long as a total.
fn add_parts(totals: &mut [f32], count: usize, parts: &[f32]) {
    const PIECE: usize = 16_384;
    if parts.is_empty() {
        return;
    }
    let len = totals.len() / count;
    let mut pieces = Vec::new();
    for (total, parts) in totals.chunks_mut(len).zip(parts.chunks(parts.len() / count)) {
        let starts = (0..).step_by(PIECE);
        pieces.extend(total.chunks_mut(PIECE).zip(starts).map(|(piece, at)| (piece, at, parts)));
    }
    pool::for_each(&mut pieces, |(piece, start, parts)| {
        for part in parts.chunks(len) {
            rows::accumulate(piece, &part[*start..]);
        }
    });
}

fn forward_block(
    layers: &[Layer],
    weights: &[f32],
    input: &[f32],
    output: &mut [f32],
) -> Vec<Activations> {
    let row_count = input.len() / layers[0].inputs;
    let mut hidden: Vec<Activations> = Vec::with_capacity(layers.len());
    for layer in layers {
        let below = Matrix::new(hidden.last().map_or(input, |below| &below.output), layer.inputs);
        let matrix = Matrix::new(&weights[layer.matrix()], layer.outputs);
        let bias = &weights[layer.bias()];
        if !layer.hidden {
            below.multiply(matrix, output);
            rows::add_bias(output, bias, false);
            break;
        }
        let mut values = Scratch::new(row_count * layer.outputs);
        below.multiply(matrix, &mut values);
        hidden.push(if layer.normalised {
            let (mut output, mut scales) = (Scratch::new(values.len()), Scratch::new(row_count));
            let norm = Norm { bias, gain: &weights[layer.gain()], shift: &weights[layer.shift()] };
            rows::normalise(&mut values, norm, &mut scales, &mut output);
            Activations { output, standardised: values, scales }
        } else {
            rows::add_bias(&mut values, bias, true);
            Activations { output: values, ..Activations::default() }
        });
    }
    hidden
}

fn backward_block(
    layers: &[Layer],
    [weights, input]: [&[f32]; 2],
    mut hidden: Vec<Activations>,
    mut gradient: Scratch,
    mut weight_gradient: Option<&mut [f32]>,
    mut input_gradient: Option<&mut [f32]>,
) {
    for layer in layers.iter().rev() {
        let kept = if layer.hidden { hidden.pop() } else { None };
        let sums = weight_gradient.as_deref_mut().map(|all| {
            let parts = all.get_disjoint_mut([layer.bias(), layer.gain(), layer.shift()]);
            let [bias, gain, shift] = parts.expect("a layer's parts do not overlap");
            Norm { bias, gain, shift }
        });
        match &kept {
            Some(Activations { output, standardised, scales }) if layer.normalised => {
                let forward = Normalised { standardised, scales, output };
                rows::normalise_backward(&mut gradient, &weights[layer.gain()], forward, sums);
            }
            _ => {
                let rectified = kept.as_ref().map(|kept| &*kept.output);
                let bias = sums.map(|sums| sums.bias);
                rows::add_bias_backward(&mut gradient, rectified, bias);
            }
        }
        drop(kept);

        let below = hidden.last().map_or(input, |below| &below.output);
        let above = Matrix::new(&gradient, layer.outputs);
        if let Some(all) = &mut weight_gradient {
            Matrix::new(below, layer.inputs).transposed().multiply(above, &mut all[layer.matrix()]);
        }
        let backwards = Matrix::new(&weights[layer.matrix()], layer.outputs).transposed();
        if !hidden.is_empty() {
            let mut lower = Scratch::new(below.len());
            above.multiply(backwards, &mut lower);
            gradient = lower;
        } else if let Some(input_gradient) = &mut input_gradient {
            above.multiply(backwards, input_gradient);
        }
    }
}
