//! The dense stack. A *block* is some rows of the batch in one member; one thread takes a block
//! through all layers, so threads meet only once in each direction.

use std::{mem, ops::Range};

use burn::tensor::Tensor;

use super::{
    bridge::{self, Operand, Values},
    member::{self, Activations, Moments},
    pool, rows,
    scratch::{self, Scratch},
};
use crate::{
    Pass, Precision, Statistics,
    layers::{Layer, Layers},
};

/// Below this many multiplications, handing a block to another thread costs more than it saves.
const SMALLEST_SHARED_BLOCK: usize = 30_000;
/// Below this many, so does waking that thread.
const SMALLEST_WAKING_BLOCK: usize = 2_000_000;
/// Each block reads all its member's weights and writes a gradient for them, so blocks are cut
/// finer than two cores need only where they keep this many rows and multiplications.
const EFFICIENT_ROWS: usize = 128;
const EFFICIENT_BLOCK: usize = 16_000_000;
const MOST_BLOCKS: usize = 16;

pub fn dense_stack(
    stack: Layers,
    weights: Tensor<1>,
    input: Tensor<2>,
    statistics: Statistics,
) -> Pass {
    let plan = Plan::new(stack, input.dims()[0], statistics);
    let (weights, input) = (Operand::new(weights), Operand::new(input));
    let wanted = Wanted { weights: weights.is_tracked(), input: input.is_tracked() };
    let keep = wanted.weights || wanted.input;
    let ([output, measured], blocks) =
        plan.forward(weights.values.as_slice(), input.values.as_slice(), keep);
    let kept = (weights.values.clone(), input.values.clone());
    let shape = [plan.members, plan.shown, plan.outputs];
    let output = bridge::result(output, shape, [&weights, &input], move |gradient| {
        let own = |block: &mut Block| (Scratch::copy_of(&gradient[plan.output_of(block)]), ());
        plan.backward(kept.0.as_slice(), kept.1.as_slice(), blocks, wanted, own).0
    });
    let count = measured.len();
    Pass { output, statistics: (count > 0).then(|| bridge::plain(measured, [count])) }
}

/// The gradient by `weights` of a loss that is a sum over rows, with one meeting of the threads.
/// `loss` is given each block's rows and output, and replaces that by its gradient.
///
/// Also returns what `loss` gave, member after member and in the order of the rows.
pub fn descent<T: Send>(
    stack: Layers,
    [weights, input]: [&[f32]; 2],
    loss: impl Fn(Range<usize>, &mut [f32]) -> T + Sync,
) -> (Vec<f32>, Vec<T>) {
    let shown = input.len() / stack.inputs;
    let plan = Plan::new(stack, shown, Statistics::OfBatch { shown });
    let forward = |block: &mut Block| {
        let mut output = Scratch::new(plan.output_of(block).len());
        let (operands, moments) = (plan.operands(block, weights, input), Moments::Given(&[]));
        block.hidden =
            member::forward(&plan.layers, plan.precision, operands, moments, &mut output);
        let seen = loss(block.rows.clone(), &mut output);
        (output, seen)
    };
    let wanted = Wanted { weights: true, input: false };
    let ([gradient, _], seen) =
        plan.backward(weights, input, plan.blocks().collect(), wanted, forward);
    (gradient.expect("it was wanted"), seen)
}

/// The most blocks in each of `members` that are still efficient.
pub fn efficient_blocks(batch: usize, weights_per_member: usize, members: usize) -> usize {
    let efficient = (batch / EFFICIENT_ROWS).min(batch * weights_per_member / EFFICIENT_BLOCK);
    1 << efficient.min(MOST_BLOCKS / members).max(1).ilog2()
}

#[derive(Clone, Copy)]
struct Wanted {
    weights: bool,
    input: bool,
}

struct Plan {
    layers: Vec<Layer>,
    precision: Precision,
    members: usize,
    weights_per_member: usize,
    inputs: usize,
    outputs: usize,
    batch: usize,
    shown: usize,
    rows_per_block: usize,
    statistics_per_member: usize,
    given: Option<Values>,
}

struct Block {
    member: usize,
    rows: Range<usize>,
    hidden: Vec<Activations>,
}

impl Plan {
    fn new(stack: Layers, batch: usize, statistics: Statistics) -> Self {
        let Layers { layers, members, weights_per_member, statistics_per_member, inputs, outputs } =
            stack;
        let (shown, given) = match statistics {
            Statistics::Given(given) => (batch, Some(Values::of(given))),
            Statistics::OfBatch { shown } => (shown, None),
        };
        let work = batch * weights_per_member;
        let efficient = efficient_blocks(batch, weights_per_member, members);
        let halved = members == 1 && batch >= 16 && work >= 2 * SMALLEST_SHARED_BLOCK;
        // A batch's statistics need all of its rows.
        let whole = given.is_none() && (statistics_per_member > 0 || shown < batch);
        let blocks_per_member = if whole { 1 } else { efficient.max(1 + usize::from(halved)) };
        Self {
            layers,
            precision: Precision::current(),
            members,
            weights_per_member,
            inputs,
            outputs,
            batch,
            shown,
            statistics_per_member,
            given,
            rows_per_block: batch.div_ceil(blocks_per_member).max(1),
        }
    }

    fn for_each<T: Send>(&self, tasks: &mut [T], work: impl Fn(&mut T) + Sync) {
        match self.rows_per_block * self.weights_per_member {
            ..SMALLEST_SHARED_BLOCK => tasks.iter_mut().for_each(work),
            SMALLEST_SHARED_BLOCK..SMALLEST_WAKING_BLOCK => pool::for_each_short(tasks, work),
            _ => pool::for_each(tasks, work),
        }
    }

    fn blocks(&self) -> impl Iterator<Item = Block> {
        (0..self.members).flat_map(move |member| {
            (0..self.batch).step_by(self.rows_per_block).map(move |start| {
                let rows = start..self.batch.min(start + self.rows_per_block);
                Block { member, rows, hidden: Vec::new() }
            })
        })
    }

    fn operands<'a>(&self, block: &Block, weights: &'a [f32], input: &'a [f32]) -> [&'a [f32]; 2] {
        [
            &weights[block.member * self.weights_per_member..][..self.weights_per_member],
            &input[block.rows.start * self.inputs..block.rows.end * self.inputs],
        ]
    }

    /// The numbers of the output that belong to `block`.
    fn output_of(&self, block: &Block) -> Range<usize> {
        let row = |row: usize| (block.member * self.shown + row.min(self.shown)) * self.outputs;
        row(block.rows.start)..row(block.rows.end)
    }

    /// The output, and the statistics if they were measured.
    fn forward(&self, weights: &[f32], input: &[f32], keep: bool) -> ([Vec<f32>; 2], Vec<Block>) {
        let (count, given) =
            (self.statistics_per_member, self.given.as_ref().map(Values::as_slice));
        let to_measure = if given.is_some() { 0 } else { count };
        let mut output = vec![0.0; self.members * self.shown * self.outputs];
        let mut measured = vec![0.0; self.members * to_measure];
        let (mut outputs, mut statistics) = (&mut output[..], &mut measured[..]);
        let mut tasks = Vec::new();
        for block in self.blocks() {
            let output = claim(&mut outputs, self.output_of(&block).len());
            tasks.push((block, output, claim(&mut statistics, to_measure)));
        }
        self.for_each(&mut tasks, |(block, output, statistics)| {
            let moments = match given {
                Some(given) => Moments::Given(&given[block.member * count..][..count]),
                None => Moments::ToMeasure(statistics),
            };
            let operands = self.operands(block, weights, input);
            let hidden = member::forward(&self.layers, self.precision, operands, moments, output);
            if keep {
                block.hidden = hidden;
            }
        });
        let blocks = tasks.into_iter().map(|(block, ..)| block).collect();
        ([output, measured], blocks)
    }

    /// `start` gives the gradient of a block's output, and anything else that is to be returned.
    fn backward<T: Send>(
        &self,
        weights: &[f32],
        input: &[f32],
        blocks: Vec<Block>,
        wanted: Wanted,
        start: impl Fn(&mut Block) -> (Scratch, T) + Sync,
    ) -> ([Option<Vec<f32>>; 2], Vec<T>) {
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
                (block, weights, input, None)
            })
            .collect();
        self.for_each(&mut tasks, |(block, weight_gradient, input_gradient, returned)| {
            let (gradient, besides) = start(block);
            *returned = Some(besides);
            member::backward(
                &self.layers,
                self.precision,
                self.operands(block, weights, input),
                self.given.is_none(),
                mem::take(&mut block.hidden),
                gradient,
                [wanted.weights.then_some(weight_gradient), wanted.input.then_some(input_gradient)],
            );
        });
        let returned = tasks.into_iter().filter_map(|(.., returned)| returned).collect();
        add_parts(&mut weight_gradient, self.members, &extra_weights);
        add_parts(&mut input_gradient, 1, &extra_inputs);
        (
            [wanted.weights.then_some(weight_gradient), wanted.input.then_some(input_gradient)],
            returned,
        )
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
