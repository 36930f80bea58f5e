//! The description of a network, from which all else about it follows.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Activation;

/// What a normalisation adds to the variance.
pub const NORM_EPSILON: f32 = 1e-5;

/// Networks of one shape that run side by side on one input, as a list of blocks.
///
/// Their weights are one flat tensor: member after member, and in each the
/// [parts](Placed::parts) of block after block.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blueprint {
    /// How many networks run side by side: 2 for twin critics.
    pub members: usize,
    /// The width of the input.
    pub inputs: usize,
    /// What each member does, in order.
    pub blocks: Vec<Block>,
}

/// One step of a network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Block {
    /// `x · weight + bias`
    Linear(Linear),
    /// Standardises each row, then applies a gain and a shift.
    LayerNorm,
    /// A function of each number.
    Activation(Activation),
}

/// The settings of a [`Block::Linear`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Linear {
    /// The width of its output.
    pub outputs: usize,
}

impl Linear {
    /// A plain layer.
    pub fn new(outputs: usize) -> Self {
        Self { outputs }
    }
}

/// A block at its place in a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placed {
    /// The block.
    pub block: Block,
    /// The width of its input.
    pub inputs: usize,
    /// The width of its output.
    pub outputs: usize,
    /// Where its weights start among the member's.
    pub start: usize,
}

/// One matrix or vector of a block.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    /// Its name in files.
    pub name: &'static str,
    /// `[inputs, outputs]` or `[outputs]`
    pub shape: Vec<usize>,
    /// Where it lies in the member's weights.
    pub range: Range<usize>,
    /// Its first values.
    pub initial: Initial,
}

/// How a [`Part`] starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Initial {
    /// Drawn uniformly within ± this.
    Within(f64),
    /// All at this value.
    Constant(f32),
}

impl Blueprint {
    /// The blocks of one member, from the input on.
    pub fn placed(&self) -> impl Iterator<Item = Placed> {
        let (mut inputs, mut start) = (self.inputs, 0);
        self.blocks.iter().map(move |&block| {
            let outputs = if let Block::Linear(linear) = block { linear.outputs } else { inputs };
            let placed = Placed { block, inputs, outputs, start };
            (inputs, start) = (outputs, placed.end());
            placed
        })
    }

    /// The width of each member's output.
    pub fn outputs(&self) -> usize {
        self.placed().last().map_or(self.inputs, |placed| placed.outputs)
    }

    /// The number of weights in one member.
    pub fn weights_per_member(&self) -> usize {
        self.placed().last().map_or(0, |placed| placed.end())
    }

    /// The number of weights in all members.
    pub fn weight_count(&self) -> usize {
        self.members * self.weights_per_member()
    }
}

impl Placed {
    /// Its weights, in order.
    pub fn parts(&self) -> impl Iterator<Item = Part> {
        let (mut start, outputs) = (self.start, self.outputs);
        self.plan().map(move |(name, rows, initial)| {
            let range = start..start + rows.unwrap_or(1) * outputs;
            start = range.end;
            Part { name, shape: rows.into_iter().chain([outputs]).collect(), range, initial }
        })
    }

    fn end(&self) -> usize {
        self.start + self.plan().map(|(_, rows, _)| rows.unwrap_or(1) * self.outputs).sum::<usize>()
    }

    /// The name of each part, its rows if it is a matrix, and how it starts.
    fn plan(&self) -> impl Iterator<Item = (&'static str, Option<usize>, Initial)> + use<> {
        let parts = match self.block {
            Block::Linear(_) => {
                // As in PyTorch.
                let initial = Initial::Within((self.inputs as f64).sqrt().recip());
                [Some(("weight", Some(self.inputs), initial)), Some(("bias", None, initial))]
            }
            Block::LayerNorm => [("gain", 1.0), ("shift", 0.0)]
                .map(|(name, value)| Some((name, None, Initial::Constant(value)))),
            Block::Activation(_) => [None, None],
        };
        parts.into_iter().flatten()
    }
}
