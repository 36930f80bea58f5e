//! The blueprints that the kernels know: linear blocks, each but the last followed by an
//! activation, with or without a norm in between. All have a bias, except those before a batch norm.

use std::ops::Range;

use crate::{Activation, Block, Blueprint, Placed};

/// The CPU's kernels know these, and the GPU's only the first.
const KNOWN: [Activation; 3] = [Activation::Relu, Activation::Tanh, Activation::Elu];

/// A blueprint as the kernels take it.
#[derive(Clone)]
pub struct Layers {
    pub layers: Vec<Layer>,
    pub members: usize,
    pub weights_per_member: usize,
    pub statistics_per_member: usize,
    pub inputs: usize,
    pub outputs: usize,
}

/// A linear block with what follows it. Its ranges count from the start of a member's weights.
#[derive(Clone, Copy)]
pub struct Layer {
    pub inputs: usize,
    pub outputs: usize,
    /// Only the last layer has none.
    pub activation: Option<Activation>,
    pub norm: Option<Norm>,
    start: usize,
    statistics_start: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Norm {
    Layer,
    Batch,
}

impl Blueprint {
    /// Whether the kernels for the CPU know its pattern.
    pub fn has_kernels(&self) -> bool {
        Layers::of(self).is_some()
    }
}

impl Layers {
    /// `None` if the blueprint is of another pattern.
    pub fn of(blueprint: &Blueprint) -> Option<Self> {
        let (mut blocks, mut layers) = (blueprint.placed().peekable(), Vec::new());
        loop {
            let Placed { block: Block::Linear(linear), inputs, outputs, start, statistics_start } =
                blocks.next()?
            else {
                return None;
            };
            let mut then = |block| blocks.next_if(|placed| placed.block == block).is_some();
            let norm = match linear.bias {
                true => then(Block::LayerNorm).then_some(Norm::Layer),
                false => Some(then(Block::BatchNorm).then_some(Norm::Batch)?),
            };
            let activation = KNOWN.into_iter().find(|&known| then(Block::Activation(known)));
            let layer = Layer { inputs, outputs, activation, norm, start, statistics_start };
            layers.push(layer);
            if activation.is_none() {
                return (norm.is_none() && blocks.next().is_none()).then_some(Self {
                    layers,
                    members: blueprint.members,
                    weights_per_member: layer.shift().end,
                    statistics_per_member: statistics_start,
                    inputs: blueprint.inputs,
                    outputs,
                });
            }
        }
    }
}

impl Layer {
    /// The `[inputs, outputs]` matrix, row by row.
    pub fn matrix(&self) -> Range<usize> {
        self.start..self.start + self.inputs * self.outputs
    }

    pub fn bias(&self) -> Range<usize> {
        self.after(self.matrix(), self.norm != Some(Norm::Batch))
    }

    pub fn gain(&self) -> Range<usize> {
        self.after(self.bias(), self.norm.is_some())
    }

    pub fn shift(&self) -> Range<usize> {
        self.after(self.gain(), self.norm.is_some())
    }

    /// A batch norm's means, and then its variances, among the member's statistics.
    pub fn statistics(&self) -> Range<usize> {
        self.statistics_start..self.statistics_start + 2 * self.outputs
    }

    fn after(&self, previous: Range<usize>, present: bool) -> Range<usize> {
        previous.end..previous.end + if present { self.outputs } else { 0 }
    }
}
