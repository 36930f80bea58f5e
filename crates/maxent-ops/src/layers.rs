//! The blueprints that the kernels know: linear blocks, each but the last followed by a ReLU, with
//! or without a norm in between.

use std::ops::Range;

use crate::{Activation, Block, Blueprint};

/// A blueprint as the kernels take it.
#[derive(Clone)]
pub struct Layers {
    pub layers: Vec<Layer>,
    pub members: usize,
    pub weights_per_member: usize,
    pub inputs: usize,
    pub outputs: usize,
}

/// A linear block with what follows it. Its ranges count from the start of a member's weights.
#[derive(Clone, Copy)]
pub struct Layer {
    pub inputs: usize,
    pub outputs: usize,
    /// Whether a ReLU follows.
    pub hidden: bool,
    pub normalised: bool,
    start: usize,
}

impl Layers {
    /// `None` if the blueprint is of another pattern.
    pub fn of(blueprint: &Blueprint) -> Option<Self> {
        let (mut blocks, mut layers) = (blueprint.placed().peekable(), Vec::new());
        loop {
            let linear = blocks.next_if(|placed| matches!(placed.block, Block::Linear(_)))?;
            let mut then = |block| blocks.next_if(|placed| placed.block == block).is_some();
            let normalised = then(Block::LayerNorm);
            let hidden = then(Block::Activation(Activation::Relu));
            let (inputs, outputs, start) = (linear.inputs, linear.outputs, linear.start);
            let layer = Layer { inputs, outputs, hidden, normalised, start };
            layers.push(layer);
            if !hidden {
                return (!normalised && blocks.next().is_none()).then_some(Self {
                    layers,
                    members: blueprint.members,
                    weights_per_member: layer.shift().end,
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
        self.after(self.matrix(), true)
    }

    pub fn gain(&self) -> Range<usize> {
        self.after(self.bias(), self.normalised)
    }

    pub fn shift(&self) -> Range<usize> {
        self.after(self.gain(), self.normalised)
    }

    fn after(&self, previous: Range<usize>, present: bool) -> Range<usize> {
        previous.end..previous.end + if present { self.outputs } else { 0 }
    }
}
