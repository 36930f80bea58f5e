use burn::tensor::{Device, Tensor};
use maxent_core::{EnvSpec, Rng, Stream};
use maxent_nets::{AnyNetwork, Block, Blueprint, DenseStack, InputScaling, Linear};
use maxent_ops::has_row_blocks;

use crate::{Algorithm, Config, TrainError};

/// The networks that a [`Learner`](crate::Learner) trains.
#[derive(Clone, Debug)]
pub struct Networks {
    /// The policy; `None` for soft Q-learning, which acts on its critics.
    pub policy: Option<AnyNetwork>,
    /// All critics, as the members of one network.
    pub critics: AnyNetwork,
}

/// The widths that a network must have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NetworkShape {
    /// The width of its input: the features, and for critics a continuous action or, one-hot, one
    /// of several parts.
    pub inputs: usize,
    /// The width of each member's output.
    pub outputs: usize,
}

impl NetworkShape {
    /// The policy's, or `None` if the learner has no policy network.
    pub fn of_policy(config: &Config, spec: &EnvSpec) -> Option<Self> {
        let outputs = match (config.algo, &spec.actions) {
            (Algorithm::SoftQ, _) => return None,
            (_, actions) if actions.choices() > 0 => actions.choices(),
            (Algorithm::Sac, actions) => 2 * actions.dim(),
            (Algorithm::Ddpg, actions) => actions.dim(),
        };
        Some(Self { inputs: feature_dim(config, spec), outputs })
    }

    /// The critics': `atoms` outputs for each value. Critics with one output for each are taken too.
    pub fn of_critics(config: &Config, spec: &EnvSpec) -> Self {
        let features = feature_dim(config, spec);
        let (choices, atoms) = (spec.actions.choices(), config.atoms);
        match spec.actions.counts() {
            [] => Self { inputs: features + spec.actions.dim(), outputs: atoms },
            [_] => Self { inputs: features, outputs: choices * atoms },
            _ => Self { inputs: features + choices, outputs: choices * atoms },
        }
    }

    fn blueprint(self, config: &Config, members: usize, norm: Option<Block>) -> Blueprint {
        let mut blocks = Vec::new();
        for &width in &config.hidden {
            let mut linear = Linear::new(width);
            linear.bias = norm != Some(Block::BatchNorm);
            linear.unit_length = config.unit_weights && norm.is_some();
            blocks.push(Block::Linear(linear));
            blocks.extend(norm);
            blocks.push(Block::Activation(config.activation));
        }
        blocks.push(Block::Linear(Linear::new(self.outputs)));
        Blueprint { members, inputs: self.inputs, blocks }
    }
}

pub(crate) fn has_kernels(network: &AnyNetwork) -> bool {
    network.downcast::<DenseStack>().is_some_and(|stack| stack.blueprint().has_kernels())
}

fn feature_dim(config: &Config, spec: &EnvSpec) -> usize {
    InputScaling::identity(spec, config.goal_offset).feature_dim()
}

impl Networks {
    /// The built-in networks that `config` describes, with weights drawn from its seed.
    pub fn dense(config: &Config, spec: &EnvSpec, device: &Device) -> Self {
        let build = |blueprint, index| {
            let mut rng = Rng::stream(config.seed, Stream::Weights, index);
            AnyNetwork::new(DenseStack::new(blueprint, &mut rng, device))
        };
        let (policy, critics) = Self::blueprints(config, spec);
        Self { policy: policy.map(|blueprint| build(blueprint, 0)), critics: build(critics, 1) }
    }

    pub(crate) fn blueprints(config: &Config, spec: &EnvSpec) -> (Option<Blueprint>, Blueprint) {
        let in_policy = config.policy_norm.then_some(Block::LayerNorm);
        let in_critics = config.layer_norm.then_some(Block::LayerNorm);
        let in_critics = in_critics.or(config.batch_norm.then_some(Block::BatchNorm));
        (
            NetworkShape::of_policy(config, spec)
                .map(|shape| shape.blueprint(config, 1, in_policy)),
            NetworkShape::of_critics(config, spec).blueprint(config, config.critics, in_critics),
        )
    }

    /// Lets those that no kernel takes share their batches among cores.
    pub(crate) fn in_blocks(self, config: &Config, spec: &EnvSpec, device: &Device) -> Self {
        let share = |network: AnyNetwork, shape: NetworkShape| {
            let pays =
                !has_kernels(&network) && has_row_blocks(&network.parameters(), config.batch);
            if pays { network.in_blocks_if_safe(shape.inputs, device) } else { network }
        };
        let policy = self.policy.zip(NetworkShape::of_policy(config, spec));
        Self {
            policy: policy.map(|(network, shape)| share(network, shape)),
            critics: share(self.critics, NetworkShape::of_critics(config, spec)),
        }
    }

    pub(crate) fn check(
        &self,
        config: &Config,
        spec: &EnvSpec,
        device: &Device,
    ) -> Result<(), TrainError> {
        const ROWS: usize = 3;
        let fits = |name: &str,
                    network: &AnyNetwork,
                    shape: NetworkShape,
                    members: Option<usize>| {
            let found = network.forward(Tensor::zeros([ROWS, shape.inputs], device)).dims();
            let expected = [members.unwrap_or(found[0]), ROWS, shape.outputs];
            if found == expected {
                return Ok(());
            }
            Err(TrainError::Mismatch(format!(
                "for {ROWS} rows the {name} must give [members, rows, outputs] = {expected:?}, not {found:?}"
            )))
        };
        match (&self.policy, NetworkShape::of_policy(config, spec)) {
            (Some(network), Some(shape)) => fits("policy", network, shape, Some(1))?,
            (None, None) => {}
            _ => {
                return Err(TrainError::Mismatch(
                    "soft-q takes no policy network, and the other learners need one".into(),
                ));
            }
        }
        let shape = NetworkShape::of_critics(config, spec);
        let scalar = NetworkShape { outputs: shape.outputs / config.atoms, ..shape };
        fits("critics", &self.critics, scalar, None)
            .or_else(|_| fits("critics", &self.critics, shape, None))
    }
}
