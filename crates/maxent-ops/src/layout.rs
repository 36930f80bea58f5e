use serde::{Deserialize, Serialize};

use crate::{Activation, Block, Blueprint, Linear};

/// Shorthand for the [`Blueprint`] of plain ReLU networks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StackLayout {
    /// How many networks run side by side: 2 for twin critics.
    pub members: usize,
    /// The width of the input.
    pub inputs: usize,
    /// The widths of the hidden layers.
    pub hidden: Vec<usize>,
    /// The width of the output.
    pub outputs: usize,
    /// Whether hidden layers are normalised before their ReLU.
    pub layer_norm: bool,
}

impl From<StackLayout> for Blueprint {
    fn from(StackLayout { members, inputs, hidden, outputs, layer_norm }: StackLayout) -> Self {
        let mut blocks = Vec::new();
        for width in hidden {
            blocks.push(Block::Linear(Linear::new(width)));
            blocks.extend(layer_norm.then_some(Block::LayerNorm));
            blocks.push(Block::Activation(Activation::Relu));
        }
        blocks.push(Block::Linear(Linear::new(outputs)));
        Self { members, inputs, blocks }
    }
}
