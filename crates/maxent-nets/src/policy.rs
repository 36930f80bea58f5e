use burn::tensor::{Device, Tensor};
use maxent_core::{Action, EnvSpec, Layout, Observation, Rng, Witness};
use maxent_loss::CriticMix;
use serde::{Deserialize, Serialize};

use crate::{AnyNetwork, DenseStack, Head, InputScaling, PolicyError};

/// All that it takes to act: input scaling, a network, and the way to the task's own actions.
///
/// It is frozen: acting changes nothing in it.
#[derive(Clone, Debug)]
pub struct Policy {
    pub(crate) spec: EnvSpec,
    pub(crate) scaling: InputScaling,
    pub(crate) head: Head,
    pub(crate) network: AnyNetwork,
    pub(crate) critics: Option<(AnyNetwork, CriticMix)>,
    pub(crate) layout: Option<Layout>,
    pub(crate) origin: Option<Origin>,
    device: Device,
}

/// Where in its training a policy was taken.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// The environment steps so far.
    pub steps: u64,
    /// The seed that picked the episodes of its evaluations.
    pub evaluation_seed: u64,
    /// How the task behaved then.
    pub witness: Witness,
}

/// An action that a policy chose, in the task's own units.
#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    /// A point within the task's bounds.
    Continuous(Vec<f32>),
    /// One of the task's choices, counted from 0.
    Discrete(usize),
    /// One choice in each of the task's parts, counted from 0.
    MultiDiscrete(Vec<u32>),
}

impl Decision {
    /// The form that [`Env::step`](maxent_core::Env::step) takes.
    pub fn action(&self) -> Action<'_> {
        match self {
            Self::Continuous(values) => Action::Continuous(values),
            Self::Discrete(index) => Action::Discrete(*index),
            Self::MultiDiscrete(choices) => Action::MultiDiscrete(choices),
        }
    }
}

impl Policy {
    /// Joins the parts, and checks that they fit `spec` and each other. `network` is on `device`.
    pub fn new(
        spec: EnvSpec,
        scaling: InputScaling,
        head: Head,
        network: AnyNetwork,
        device: &Device,
    ) -> Result<Self, PolicyError> {
        spec.check().map_err(|error| PolicyError::Mismatch(error.to_string()))?;
        if !scaling.fits(&spec) {
            return Err(PolicyError::Mismatch("the input scaling is for another task".into()));
        }
        let device = device.clone().without_autodiff();
        let [_, _, width] =
            network.forward(Tensor::zeros([1, scaling.feature_dim()], &device)).dims();
        if head.output_dim(&spec.actions) != Some(width) {
            return Err(PolicyError::Mismatch(format!(
                "a {head:?} head on {width} outputs cannot choose among {:?}",
                spec.actions
            )));
        }
        Ok(Self { spec, scaling, head, network, critics: None, layout: None, origin: None, device })
    }

    /// Names its inputs and outputs, if `layout` fits its task.
    pub fn with_layout(self, layout: Option<Layout>) -> Result<Self, PolicyError> {
        let checked = layout.iter().try_for_each(|layout| layout.check(&self.spec));
        checked.map_err(|error| PolicyError::Mismatch(error.to_string()))?;
        Ok(Self { layout, ..self })
    }

    /// Keeps the `critics` that it was trained with, so that an export can give their values. They
    /// are left out unless they are the built-in network.
    pub fn with_critics(self, critics: AnyNetwork, mix: CriticMix) -> Self {
        let is_built_in = critics.downcast::<DenseStack>().is_some();
        Self { critics: is_built_in.then_some((critics, mix)), ..self }
    }

    /// A copy that acts on another device.
    pub fn to_device(&self, device: &Device) -> Self {
        let device = device.clone().without_autodiff();
        Self { network: self.network.to_device(&device), device, ..self.clone() }
    }

    /// Records where in its training it was taken.
    pub fn with_origin(self, origin: Option<Origin>) -> Self {
        Self { origin, ..self }
    }

    /// The names and order of its inputs, if its task gave them. Policies of format 1 have none.
    pub fn layout(&self) -> Option<&Layout> {
        self.layout.as_ref()
    }

    /// Where in its training it was taken, if a trainer gave it. Policies of format 1 do not say.
    pub fn origin(&self) -> Option<&Origin> {
        self.origin.as_ref()
    }

    /// The observation that has these values under the names of its [`layout`](Self::layout),
    /// given in any order. A field of choices is given one-hot.
    pub fn observation(&self, fields: &[(&str, &[f32])]) -> Result<Observation, PolicyError> {
        let (layout, mut state) = (self.layout_or_unnamed(), Vec::new());
        for field in &layout.fields {
            let (name, width) = (&field.name, field.width());
            match fields.iter().find(|(given, _)| given == name) {
                Some((_, values)) if values.len() == width => state.extend_from_slice(values),
                _ => {
                    let wanted = format!("the policy needs `{name}`, of {width} numbers");
                    return Err(PolicyError::Input(format!("{wanted}; its input is {layout}")));
                }
            }
        }
        let mut achieved_goal = state.split_off(self.spec.state_dim);
        let desired_goal = achieved_goal.split_off(self.spec.goal_dim);
        Ok(Observation { state, achieved_goal, desired_goal })
    }

    /// Its [`layout`](Self::layout), or else [`Layout::unnamed`].
    pub fn layout_or_unnamed(&self) -> Layout {
        self.layout.clone().unwrap_or_else(|| Layout::unnamed(&self.spec))
    }

    /// The task that it is for.
    pub fn spec(&self) -> &EnvSpec {
        &self.spec
    }

    /// How it scales its inputs.
    pub fn scaling(&self) -> &InputScaling {
        &self.scaling
    }

    /// How its network's output becomes an action.
    pub fn head(&self) -> Head {
        self.head
    }

    /// Its network.
    pub fn network(&self) -> &AnyNetwork {
        &self.network
    }

    /// The likeliest action.
    pub fn act(&self, observation: &Observation) -> Result<Decision, PolicyError> {
        Ok(self.act_on_rows(&self.row(observation)?)?.remove(0))
    }

    /// An action drawn from the policy's distribution.
    pub fn sample(
        &self,
        observation: &Observation,
        rng: &mut Rng,
    ) -> Result<Decision, PolicyError> {
        let noise = Head::draw_noise(&self.spec.actions, rng);
        Ok(self.decide(&self.row(observation)?, Some(&noise))?.remove(0))
    }

    /// The likeliest action for each row of raw inputs; a row is one [`Observation::input`].
    pub fn act_on_rows(&self, inputs: &[f32]) -> Result<Vec<Decision>, PolicyError> {
        if inputs.is_empty() { Ok(Vec::new()) } else { self.decide(inputs, None) }
    }

    /// The network's `[members, rows, outputs]` output for rows of raw inputs.
    pub fn outputs(&self, inputs: &[f32]) -> Result<Tensor<3>, PolicyError> {
        let width = self.spec.input_dim();
        if inputs.is_empty() || !inputs.len().is_multiple_of(width) {
            let count = inputs.len();
            return Err(PolicyError::Input(format!(
                "expected rows of {width} inputs, got {count}"
            )));
        }
        if let Some(index) = inputs.iter().position(|value| !value.is_finite()) {
            return Err(PolicyError::Input(format!("input {index} is {}", inputs[index])));
        }
        Ok(self.network.forward(self.scaling.features(inputs, &self.device)))
    }

    fn row(&self, observation: &Observation) -> Result<Vec<f32>, PolicyError> {
        let checked = self.spec.check_observation(observation);
        checked.map_err(|error| PolicyError::Input(error.to_string()))?;
        Ok(observation.input().collect())
    }

    fn decide(&self, inputs: &[f32], noise: Option<&[f32]>) -> Result<Vec<Decision>, PolicyError> {
        let actions = &self.spec.actions;
        let in_task_units = |action| {
            let mut values = Vec::new();
            match actions.to_task_units(action, &mut values) {
                Action::Discrete(index) => Decision::Discrete(index),
                Action::MultiDiscrete(choices) => Decision::MultiDiscrete(choices.into()),
                Action::Continuous(_) => Decision::Continuous(values),
            }
        };
        let chosen = self.head.choose(&self.spec, inputs, self.outputs(inputs)?, noise)?;
        Ok(chosen.chunks(actions.dim()).map(in_task_units).collect())
    }
}
