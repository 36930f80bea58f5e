use burn::{
    module::{Module, Param},
    tensor::{Device, Tensor},
};
use maxent_core::Rng;
use maxent_ops::{Blueprint, Initial, dense_stack};

use crate::{Network, upload};

/// The networks that a [`Blueprint`] describes: a policy, or twin critics.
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
    blueprint: Blueprint,
}

impl DenseStack {
    /// Draws its first weights from `rng`.
    pub fn new(blueprint: impl Into<Blueprint>, rng: &mut Rng, device: &Device) -> Self {
        let blueprint = blueprint.into();
        let mut weights = vec![0.0; blueprint.weight_count()];
        for member in weights.chunks_mut(blueprint.weights_per_member()) {
            for placed in blueprint.placed() {
                for part in placed.parts() {
                    member[part.range].fill_with(|| match part.initial {
                        Initial::Within(bound) => rng.between(-bound, bound) as f32,
                        Initial::Constant(value) => value,
                    });
                }
            }
        }
        Self::from_weights(blueprint, weights, device)
    }

    /// A stack with these weights, in the order that `blueprint` describes.
    ///
    /// # Panics
    /// If their number does not fit `blueprint`.
    pub fn from_weights(
        blueprint: impl Into<Blueprint>,
        weights: Vec<f32>,
        device: &Device,
    ) -> Self {
        let blueprint = blueprint.into();
        let weights = Param::from_tensor(upload(weights, [blueprint.weight_count()], device));
        Self { weights, blueprint }
    }

    /// Its description.
    pub fn blueprint(&self) -> &Blueprint {
        &self.blueprint
    }

    /// All its weights.
    pub fn weights(&self) -> Tensor<1> {
        self.weights.val()
    }
}

impl Network for DenseStack {
    fn forward(&self, input: Tensor<2>) -> Tensor<3> {
        dense_stack(&self.blueprint, self.weights.val(), input)
    }
}
