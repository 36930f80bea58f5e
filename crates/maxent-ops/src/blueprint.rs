//! The description of a network, from which all else about it follows.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Activation;

/// What a normalisation adds to the variance.
pub const NORM_EPSILON: f32 = 1e-5;
/// What is added to a squared length before dividing by its root.
pub const LENGTH_EPSILON: f32 = 1e-12;

/// Networks of one shape that run side by side on one input, as a list of blocks.
///
/// Their weights are one flat tensor: member after member, and in each the
/// [parts](Placed::parts) of block after block. Their [statistics](Placed::statistics) are another.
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
    /// Standardises each column, then applies a gain and a shift.
    BatchNorm,
    /// A function of each number.
    Activation(Activation),
}

/// The settings of a [`Block::Linear`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Linear {
    /// The width of its output.
    pub outputs: usize,
    /// Whether it has a bias.
    pub bias: bool,
    /// Whether the weights into each output are [kept](crate::constrain) at a length of 1.
    pub unit_length: bool,
}

impl Linear {
    /// A plain layer.
    pub fn new(outputs: usize) -> Self {
        Self { outputs, bias: true, unit_length: false }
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
    /// Where its running statistics start among the member's.
    pub statistics_start: usize,
}

/// One matrix or vector of a block.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    /// Its name in files.
    pub name: &'static str,
    /// `[inputs, outputs]` or `[outputs]`
    pub shape: Vec<usize>,
    /// Where it lies in the member's weights or statistics.
    pub range: Range<usize>,
    /// Its first values.
    pub initial: Initial,
}

/// A part's name, its rows if it is a matrix, and how it starts.
type Planned = (&'static str, Option<usize>, Initial);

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
        let (mut inputs, mut start, mut statistics_start) = (self.inputs, 0, 0);
        self.blocks.iter().map(move |&block| {
            let outputs = if let Block::Linear(linear) = block { linear.outputs } else { inputs };
            let placed = Placed { block, inputs, outputs, start, statistics_start };
            (inputs, start) = (outputs, placed.end());
            statistics_start += placed.statistic_count();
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

    /// The number of running statistics in one member; 0 without a batch norm.
    pub fn statistics_per_member(&self) -> usize {
        self.placed().map(|placed| placed.statistic_count()).sum()
    }

    /// The `[inputs, outputs]` matrices that are kept at unit length, with their number of outputs.
    pub fn unit_matrices(&self) -> impl Iterator<Item = (Range<usize>, usize)> {
        self.placed().filter_map(|Placed { block, inputs, outputs, start, .. }| {
            matches!(block, Block::Linear(Linear { unit_length: true, .. }))
                .then_some((start..start + inputs * outputs, outputs))
        })
    }
}

impl Placed {
    /// Its weights, in order.
    pub fn parts(&self) -> impl Iterator<Item = Part> {
        self.lay_out(self.start, self.plan())
    }

    /// Its running statistics, in order.
    pub fn statistics(&self) -> impl Iterator<Item = Part> {
        let plan =
            [("mean", None, Initial::Constant(0.0)), ("variance", None, Initial::Constant(1.0))];
        self.lay_out(
            self.statistics_start,
            plan.into_iter().filter(|_| self.block == Block::BatchNorm),
        )
    }

    fn lay_out(
        &self,
        mut start: usize,
        plan: impl Iterator<Item = Planned>,
    ) -> impl Iterator<Item = Part> {
        plan.map(move |(name, rows, initial)| {
            let range = start..start + rows.unwrap_or(1) * self.outputs;
            start = range.end;
            Part { name, shape: rows.into_iter().chain([self.outputs]).collect(), range, initial }
        })
    }

    fn statistic_count(&self) -> usize {
        self.statistics().map(|part| part.range.len()).sum()
    }

    fn end(&self) -> usize {
        self.start + self.plan().map(|(_, rows, _)| rows.unwrap_or(1) * self.outputs).sum::<usize>()
    }

    fn plan(&self) -> impl Iterator<Item = Planned> + use<> {
        let parts = match self.block {
            Block::Linear(Linear { bias, .. }) => {
                // As in PyTorch.
                let initial = Initial::Within((self.inputs as f64).sqrt().recip());
                [
                    Some(("weight", Some(self.inputs), initial)),
                    bias.then_some(("bias", None, initial)),
                ]
            }
            Block::LayerNorm | Block::BatchNorm => [("gain", 1.0), ("shift", 0.0)]
                .map(|(name, value)| Some((name, None, Initial::Constant(value)))),
            Block::Activation(_) => [None, None],
        };
        parts.into_iter().flatten()
    }
}
