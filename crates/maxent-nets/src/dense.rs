use burn::{
    module::{Module, Param},
    tensor::{Device, Tensor},
};
use maxent_core::Rng;
use maxent_ops::{StackLayout, dense_stack};

use crate::{Network, upload};

/// Dense ReLU networks of one shape that run side by side: a policy, or twin critics.
///
/// It is an ordinary Burn module, with all weights in one parameter.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use maxent_nets::{DenseStack, Network, StackLayout};
///
/// let device = Device::default();
/// let layout =
///     StackLayout { members: 2, inputs: 5, hidden: vec![64, 64], outputs: 1, layer_norm: true };
/// let critics = DenseStack::new(layout, &mut maxent_core::Rng::new(0), &device);
/// assert_eq!(critics.forward(Tensor::zeros([32, 5], &device)).dims(), [2, 32, 1]);
/// ```
#[derive(Module, Debug)]
pub struct DenseStack {
    weights: Param<Tensor<1>>,
    #[module(skip)]
    layout: StackLayout,
}

impl DenseStack {
    /// Draws each member's weights and biases uniformly within ±1/√inputs, as PyTorch does.
    pub fn new(layout: StackLayout, rng: &mut Rng, device: &Device) -> Self {
        let mut weights = vec![0.0; layout.weight_count()];
        for member in weights.chunks_mut(layout.weights_per_member()) {
            for layer in layout.layers() {
                let bound = (layer.inputs as f64).sqrt().recip();
                member[layer.matrix().start..layer.bias().end]
                    .fill_with(|| rng.between(-bound, bound) as f32);
                member[layer.gain()].fill(1.0);
            }
        }
        Self::from_weights(layout, weights, device)
    }

    /// A stack with these weights, in the order that `layout` describes.
    ///
    /// # Panics
    /// If their number does not fit `layout`.
    pub fn from_weights(layout: StackLayout, weights: Vec<f32>, device: &Device) -> Self {
        let weights = Param::from_tensor(upload(weights, [layout.weight_count()], device));
        Self { weights, layout }
    }

    /// Its shape.
    pub fn layout(&self) -> &StackLayout {
        &self.layout
    }

    /// All its weights.
    pub fn weights(&self) -> Tensor<1> {
        self.weights.val()
    }
}

impl Network for DenseStack {
    fn forward(&self, input: Tensor<2>) -> Tensor<3> {
        dense_stack(&self.layout, self.weights.val(), input)
    }
}
