use burn::tensor::{Device, Tensor};
use maxent_core::{ActionSpace, EnvSpec, Rng, Stream};
use maxent_nets::{AnyNetwork, Blueprint, DenseStack, InputScaling, StackLayout};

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
    /// The width of its input: the features, and for the critics of a continuous task the action.
    pub inputs: usize,
    /// The width of each member's output.
    pub outputs: usize,
}

impl NetworkShape {
    /// The policy's, or `None` if the learner has no policy network.
    pub fn of_policy(config: &Config, spec: &EnvSpec) -> Option<Self> {
        let outputs = match (config.algo, &spec.actions) {
            (Algorithm::SoftQ, _) => return None,
            (_, ActionSpace::Discrete(count)) => *count,
            (Algorithm::Sac, actions) => 2 * actions.dim(),
            (Algorithm::Ddpg, actions) => actions.dim(),
        };
        Some(Self { inputs: feature_dim(config, spec), outputs })
    }

    /// The critics'.
    pub fn of_critics(config: &Config, spec: &EnvSpec) -> Self {
        let features = feature_dim(config, spec);
        match &spec.actions {
            ActionSpace::Discrete(count) => Self { inputs: features, outputs: *count },
            actions => Self { inputs: features + actions.dim(), outputs: 1 },
        }
    }

    fn stack(self, config: &Config, members: usize, layer_norm: bool) -> Blueprint {
        let Self { inputs, outputs } = self;
        StackLayout { members, inputs, hidden: config.hidden.clone(), outputs, layer_norm }.into()
    }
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
        (
            NetworkShape::of_policy(config, spec).map(|shape| shape.stack(config, 1, false)),
            NetworkShape::of_critics(config, spec).stack(config, config.critics, config.layer_norm),
        )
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
        fits("critics", &self.critics, NetworkShape::of_critics(config, spec), None)
    }
}
