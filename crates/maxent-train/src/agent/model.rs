use burn::tensor::Tensor;
use maxent_nets::{AnyNetwork, DenseStack};
use maxent_ops::{Adam, Polyak, Stack, adam_step, constrain};

use super::Turn;

/// Tensors under their names in checkpoints.
pub type State<'a> = Vec<(String, &'a mut Tensor<1>)>;

/// A network in training: its weights, their optimiser and perhaps a target copy.
///
/// The tensors live here, and are lent to a copy of the module for each pass. So nothing else
/// holds them when Adam writes, and it writes in place.
#[derive(Clone)]
pub struct Model {
    module: AnyNetwork,
    weights: Vec<Tensor<1>>,
    adams: Vec<Adam>,
    /// Empty without a target network.
    targets: Vec<Tensor<1>>,
    /// The Polyak step of a copy that does not go by the turn's.
    own_tau: Option<f32>,
    /// It is a [`DenseStack`] as it is, and not frozen.
    is_described: bool,
}

impl Model {
    /// Starts to train `module`.
    pub fn new(module: AnyNetwork, has_target: bool) -> Self {
        let weights = module.parameters();
        let adams = weights.iter().map(Adam::new).collect();
        let targets = if has_target { weights.clone() } else { Vec::new() };
        let learns = |stack: &DenseStack| stack.weights().is_require_grad();
        let is_described = module.readout().is_none()
            && module.training_with(&weights).downcast().is_some_and(learns);
        Self { module, weights, adams, targets, own_tau: None, is_described }
    }

    /// Starts to train `module`, and keeps an [average](Self::average) that moves `tau` of the way in
    /// each step.
    pub fn averaged(module: AnyNetwork, tau: f32) -> Self {
        Self { own_tau: Some(tau), ..Self::new(module, tau < 1.0) }
    }

    /// The copy that follows its weights, or the network itself if it has none.
    pub fn average(&self) -> AnyNetwork {
        if self.targets.is_empty() { self.current() } else { self.target() }
    }

    /// The network with its weights as constants.
    pub fn current(&self) -> AnyNetwork {
        self.module.with_parameters(&self.weights)
    }

    /// The target copy.
    ///
    /// # Panics
    /// If it has none.
    pub fn target(&self) -> AnyNetwork {
        self.module.with_parameters(&self.targets)
    }

    /// The network with its weights in a graph, to be handed back to [`descend`](Self::descend).
    pub fn training(&self) -> AnyNetwork {
        self.module.training_with(&self.weights)
    }

    /// The network as the planned gradients take it, if it is a described one.
    pub(crate) fn stack(&self) -> Option<Stack<'_>> {
        let stack = self.module.downcast::<DenseStack>().filter(|_| self.is_described)?;
        Some(Stack { blueprint: stack.blueprint(), weights: &self.weights[0] })
    }

    /// Takes one step down `loss`, moves the target if that is due, and returns the loss's value.
    pub fn descend(&mut self, training: AnyNetwork, loss: Tensor<1>, turn: &Turn) -> Tensor<1> {
        // A network that is frozen whole leaves nothing to differentiate.
        let gradients = if loss.is_tracked() {
            training.take_gradients(&mut loss.backward())
        } else {
            vec![None; self.weights.len()]
        };
        if gradients.iter().any(Option::is_none) {
            // Running statistics have no gradient, and change in the pass itself.
            let settled = training.settled().parameters();
            drop(training);
            for ((weights, settled), gradient) in
                self.weights.iter_mut().zip(settled).zip(&gradients)
            {
                if gradient.is_none() {
                    overwrite(weights, settled);
                }
            }
        } else {
            drop(training);
        }
        self.step(gradients, turn);
        loss.without_autodiff()
    }

    /// Takes one step against the gradient of each parameter, and moves the target if that is due.
    pub(crate) fn step(&mut self, gradients: Vec<Option<Tensor<1>>>, turn: &Turn) {
        let (mut targets, tau) = (self.targets.iter_mut(), self.own_tau.or(turn.tau));
        for ((weights, adam), gradient) in
            self.weights.iter_mut().zip(&mut self.adams).zip(gradients)
        {
            let polyak = targets.next().zip(tau).map(|(target, tau)| Polyak { target, tau });
            match (gradient, polyak) {
                (Some(gradient), polyak) => {
                    adam_step(adam, weights, gradient, turn.learning_rate, polyak)
                }
                (None, Some(polyak)) => polyak.follow(weights.clone()),
                (None, None) => {}
            }
        }
        if let Some(stack) = self.module.downcast::<DenseStack>() {
            constrain(stack.blueprint(), &mut self.weights[0]);
        }
    }

    /// Each tensor under `name` and its parameter's name.
    pub fn state(&mut self, name: &str) -> State<'_> {
        let names = self.module.parameter_names().into_iter().map(|own| format!("{name}.{own}"));
        let names: Vec<_> = names.collect();
        let mut state = Vec::new();
        for (name, (weights, adam)) in
            names.iter().zip(self.weights.iter_mut().zip(&mut self.adams))
        {
            state.extend(optimised_state(name, weights, adam));
        }
        let targets = names.iter().zip(&mut self.targets);
        state.extend(targets.map(|(name, target)| (format!("{name}.target"), target)));
        state
    }
}

/// A tensor and its optimiser's, with their names.
pub fn optimised_state<'a>(
    name: &str,
    weights: &'a mut Tensor<1>,
    adam: &'a mut Adam,
) -> [(String, &'a mut Tensor<1>); 4] {
    let Adam { mean, square, corrections } = adam;
    [
        ("weights", weights),
        ("adam_mean", mean),
        ("adam_square", square),
        ("adam_corrections", corrections),
    ]
    .map(|(part, tensor)| (format!("{name}.{part}"), tensor))
}

/// Writes `values` into the memory of `tensor`, where a captured update will look for them.
pub fn overwrite(tensor: &mut Tensor<1>, values: Tensor<1>) {
    tensor.inplace(|tensor| tensor.slice_assign(.., values));
}
