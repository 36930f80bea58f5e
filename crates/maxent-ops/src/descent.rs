//! What the planned gradients take and give.

use burn::tensor::Tensor;

use crate::Blueprint;

/// Described networks with their weights.
#[derive(Clone, Copy, Debug)]
pub struct Stack<'a> {
    /// Their description.
    pub blueprint: &'a Blueprint,
    /// `[blueprint.weight_count()]`
    pub weights: &'a Tensor<1>,
}

/// A loss with its gradient, outside any graph.
#[derive(Clone, Debug)]
pub struct Descent<const D: usize> {
    /// `[1]`
    pub loss: Tensor<1>,
    /// By the weights of the networks that learn.
    pub gradient: Tensor<1>,
    /// What the pass saw on its way.
    pub seen: Tensor<D>,
}

impl Stack<'_> {
    #[track_caller]
    pub(crate) fn assert_fits(self) {
        let count = self.blueprint.weight_count();
        assert_eq!(self.weights.dims(), [count], "the weights do not fit the blueprint");
    }

    #[track_caller]
    pub(crate) fn assert_takes(self, inputs: usize) {
        self.assert_fits();
        assert_eq!(inputs, self.blueprint.inputs, "the input does not fit the blueprint");
    }
}
