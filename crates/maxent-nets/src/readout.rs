use burn::tensor::Tensor;
use maxent_loss::ValueHead;
use maxent_ops::expectation;
use serde::{Deserialize, Serialize};

/// How the outputs of critics become values: `offset + scale · expectation`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Readout {
    /// What the outputs stand for.
    pub head: ValueHead,
    /// The value of one of the critics' units.
    pub scale: f32,
    /// The value of their zero.
    pub offset: f32,
}

impl Readout {
    /// The values in the critics' own units.
    pub fn unscaled(head: ValueHead) -> Self {
        Self { head, scale: 1.0, offset: 0.0 }
    }

    /// `[members, rows, values · width]` becomes `[members, rows, values]`.
    pub fn apply(self, outputs: Tensor<3>) -> Tensor<3> {
        let ([members, rows, all], width) = (outputs.dims(), self.head.width());
        let each = outputs.reshape([members, rows * all / width, width]);
        let values = expectation(self.head, each).reshape([members, rows, all / width]);
        if self == Self::unscaled(self.head) { values } else { values * self.scale + self.offset }
    }
}
