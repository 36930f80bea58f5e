use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The shape of a stack of dense ReLU networks, and where each part lies in its flat weights.
///
/// The members lie one after another, each as its [`layers`](Self::layers) describe.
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

/// One layer of a member. Its ranges count from the start of that member's weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layer {
    /// The width of its input.
    pub inputs: usize,
    /// The width of its output.
    pub outputs: usize,
    /// Whether a ReLU follows, as on all layers but the last.
    pub hidden: bool,
    /// Whether it is normalised, and so has a gain and a shift.
    pub normalised: bool,
    start: usize,
}

impl StackLayout {
    /// The layers of one member, from the input on.
    pub fn layers(&self) -> impl Iterator<Item = Layer> {
        let (mut inputs, mut start) = (self.inputs, 0);
        self.hidden.iter().chain([&self.outputs]).enumerate().map(move |(index, &outputs)| {
            let hidden = index < self.hidden.len();
            let normalised = hidden && self.layer_norm;
            let layer = Layer { inputs, outputs, hidden, normalised, start };
            (inputs, start) = (outputs, layer.span().end);
            layer
        })
    }

    /// The number of weights in one member.
    pub fn weights_per_member(&self) -> usize {
        self.layers().last().map_or(0, |layer| layer.span().end)
    }

    /// The number of weights in all members.
    pub fn weight_count(&self) -> usize {
        self.members * self.weights_per_member()
    }
}

impl Layer {
    /// The `[inputs, outputs]` matrix, row by row.
    pub fn matrix(&self) -> Range<usize> {
        self.start..self.start + self.inputs * self.outputs
    }

    /// The bias.
    pub fn bias(&self) -> Range<usize> {
        self.after(self.matrix(), true)
    }

    /// The gain of the normalisation; empty without one.
    pub fn gain(&self) -> Range<usize> {
        self.after(self.bias(), self.normalised)
    }

    /// The shift of the normalisation; empty without one.
    pub fn shift(&self) -> Range<usize> {
        self.after(self.gain(), self.normalised)
    }

    /// All of the layer's weights.
    pub fn span(&self) -> Range<usize> {
        self.start..self.shift().end
    }

    fn after(&self, previous: Range<usize>, present: bool) -> Range<usize> {
        previous.end..previous.end + if present { self.outputs } else { 0 }
    }
}
