use burn::{
    module::{Module, Param, RunningState},
    tensor::{Device, Tensor},
};
use maxent_core::Rng;
use maxent_ops::{Blueprint, Initial, Part, Placed, Statistics, constrain, dense_stack};

use crate::{Network, download, upload};

/// The share of the way that running statistics move towards those of a training batch.
const STATISTICS_RATE: f32 = 0.1;

/// The networks that a [`Blueprint`] describes: a policy, or twin critics.
///
/// It is an ordinary Burn module, with all weights in one parameter. As in Burn's own, batch norms
/// go by the batch in training, and otherwise by their running statistics.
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
    statistics: Option<RunningState<Tensor<1>>>,
    #[module(skip)]
    blueprint: Blueprint,
}

impl DenseStack {
    /// Draws its first weights from `rng`.
    pub fn new(blueprint: impl Into<Blueprint>, rng: &mut Rng, device: &Device) -> Self {
        let blueprint = blueprint.into();
        let weights = initial_values(&blueprint, |placed| placed.parts().collect(), rng);
        let mut weights =
            upload(weights, [blueprint.weight_count()], &device.clone().without_autodiff());
        constrain(&blueprint, &mut weights);
        Self::from_weights(blueprint, download(weights), device)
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
        let statistics =
            initial_values(&blueprint, |placed| placed.statistics().collect(), &mut Rng::new(0));
        let count = statistics.len();
        let statistics =
            (count > 0).then(|| RunningState::new(upload(statistics, [count], device)));
        Self { weights, statistics, blueprint }
    }

    /// Its description.
    pub fn blueprint(&self) -> &Blueprint {
        &self.blueprint
    }

    /// All its weights.
    pub fn weights(&self) -> Tensor<1> {
        self.weights.val()
    }

    /// The running statistics of its batch norms, if it has any.
    pub fn statistics(&self) -> Option<Tensor<1>> {
        self.statistics.as_ref().map(|running| running.value_sync().without_autodiff())
    }

    /// The output for the first `shown` rows. In training, the running statistics follow the batch.
    fn by_batch(&self, input: Tensor<2>, shown: usize) -> Tensor<3> {
        let pass =
            dense_stack(&self.blueprint, self.weights(), input, Statistics::OfBatch { shown });
        if let Some((running, found)) = self.statistics.as_ref().zip(pass.statistics)
            && self.weights().is_require_grad()
        {
            let kept = running.value_sync().without_autodiff() * (1.0 - STATISTICS_RATE);
            running.update(kept + found * STATISTICS_RATE);
        }
        pass.output
    }
}

impl Network for DenseStack {
    fn forward(&self, input: Tensor<2>) -> Tensor<3> {
        let [rows, _] = input.dims();
        match self.statistics().filter(|_| !self.weights().is_require_grad()) {
            Some(given) => {
                dense_stack(&self.blueprint, self.weights(), input, Statistics::Given(given)).output
            }
            None => self.by_batch(input, rows),
        }
    }

    fn forward_beside(&self, input: Tensor<2>, others: Tensor<2>) -> Tensor<3> {
        let [rows, _] = input.dims();
        let joint =
            if self.statistics.is_some() { Tensor::cat(vec![input, others], 0) } else { input };
        self.by_batch(joint, rows)
    }
}

/// The first values of the `parts` of every block, member after member.
fn initial_values(
    blueprint: &Blueprint,
    parts: fn(&Placed) -> Vec<Part>,
    rng: &mut Rng,
) -> Vec<f32> {
    let blocks = (0..blueprint.members).flat_map(|_| blueprint.placed());
    let mut values = Vec::new();
    for part in blocks.flat_map(|placed| parts(&placed)) {
        values.extend(part.range.map(|_| match part.initial {
            Initial::Within(bound) => rng.between(-bound, bound) as f32,
            Initial::Constant(value) => value,
        }));
    }
    values
}
