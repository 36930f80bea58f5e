use std::collections::BTreeMap;

use burn::tensor::{Device, Tensor};
use maxent_core::EnvSpec;
use maxent_loss::ValueHead;
use maxent_nets::{AnyNetwork, Head, Readout, download, upload};
use maxent_ops::Precision;

use super::{
    schedule::Schedule,
    units::{Scale, Units},
};
use crate::{Agent, Config, Networks, TensorBatch, TrainError, Update, agent::Turn, algorithms};

/// An [`Agent`] with its schedule. All that goes in and comes out is in the task's own units,
/// whichever the critics learn in.
#[derive(Clone)]
pub struct Learner {
    pub(crate) agent: Box<dyn Agent>,
    pub(crate) schedule: Schedule,
    pub(crate) units: Units,
    pub(crate) precision: Precision,
}

impl Learner {
    /// The learner that `config` names, on `networks`, which live on `device`.
    pub fn new(
        config: &Config,
        spec: &EnvSpec,
        networks: Networks,
        device: &Device,
    ) -> Result<Self, TrainError> {
        Self::with_agent(config, spec, networks, device, algorithms::built_in)
    }

    pub(crate) fn with_agent(
        config: &Config,
        spec: &EnvSpec,
        networks: Networks,
        device: &Device,
        make: impl FnOnce(&Config, &EnvSpec, Networks, &Device) -> Box<dyn Agent>,
    ) -> Result<Self, TrainError> {
        config.check(spec)?;
        let device = device.clone().without_autodiff();
        networks.check(config, spec, &device)?;
        let agent = make(config, spec, networks.in_blocks(config, spec, &device), &device);
        let (schedule, units) = (Schedule::new(config), Units::new(config, spec));
        Ok(Self { agent, schedule, units, precision: config.precision_on(&device) })
    }

    /// Steps the critics and, when that is due, the policy and the temperature. It is the update
    /// that a [`Trainer`](crate::Trainer) makes of the same batches.
    pub fn update(&mut self, batch: &TensorBatch) -> Update {
        let vector =
            |values: &[f32]| upload(values.into(), [values.len()], &batch.returns.device());
        let mut returns = download(batch.returns.clone());
        let (discounts, mut weights) =
            (download(batch.discounts.clone()), batch.weights.clone().map(download));
        let (limits, _) = self.units.convert(&mut returns, &discounts, &mut weights);
        let Scale { scale, offset } = self.units.scale();
        let own_range = batch.value_range.clone().map(|range| (range - offset) / scale);
        let own_floor =
            batch.log_alpha_floor.clone().filter(|_| self.units.seen.fixed_alpha.is_none());
        let batch = TensorBatch {
            returns: vector(&returns),
            weights: weights.as_deref().map(vector),
            value_range: own_range.or_else(|| Some(vector(&limits.value_range?))),
            log_alpha_floor: (own_floor.map(|floor| floor - scale.ln()))
                .or_else(|| Some(vector(&[limits.log_alpha_floor?]))),
            ..batch.clone()
        };
        let turn = self.schedule.advance().with(batch);
        let update = self.take(&turn);
        self.in_task_units(update)
    }

    /// The agent's update, in the critics' units.
    pub(crate) fn take(&mut self, turn: &Turn) -> Update {
        self.precision.scope(|| self.agent.update(turn))
    }

    /// A cross-entropy has no unit, and stays as it is.
    pub(crate) fn in_task_units(&self, update: Update) -> Update {
        let Scale { scale, offset } = self.units.scale();
        let is_squared = self.agent.critics().head() == ValueHead::Scalar;
        Update {
            critic_loss: update.critic_loss * if is_squared { scale * scale } else { 1.0 },
            actor_loss: update.actor_loss.map(|loss: Tensor<1>| loss * scale - offset),
            q: update.q * scale + offset,
            target: update.target * scale + offset,
            ..update
        }
    }

    /// The number of updates so far.
    pub fn updates(&self) -> u64 {
        self.schedule.updates
    }

    /// The temperature α; 0 for DDPG.
    pub fn temperature(&self) -> f32 {
        self.agent.alpha().map_or(0.0, |alpha| self.units.temperature(download(alpha)[0]))
    }

    /// The network of the [policy to keep](Agent::policy_to_keep), as it is now.
    pub fn policy_network(&self) -> AnyNetwork {
        self.giving_task_values(self.agent.policy_to_keep())
    }

    /// How that network's output becomes an action.
    pub fn head(&self) -> Head {
        match (self.agent.head(), self.agent.policy().readout()) {
            (Head::Categorical { temperature }, Some(_)) => {
                Head::Categorical { temperature: self.units.temperature(temperature) }
            }
            (head, _) => head,
        }
    }

    /// The critics, as they are now. They give one value for each action.
    pub fn critics(&self) -> AnyNetwork {
        self.giving_task_values(self.agent.critics().current())
    }

    /// The target critics, as they are now.
    pub fn target_critics(&self) -> AnyNetwork {
        self.giving_task_values(self.agent.critics().target())
    }

    /// Every tensor that an update changes, under its name in checkpoints.
    pub fn tensors(&self) -> BTreeMap<String, Tensor<1>> {
        let mut agent = self.agent.clone();
        agent.state().into_iter().map(|(name, tensor)| (name, tensor.clone())).collect()
    }

    fn giving_task_values(&self, network: AnyNetwork) -> AnyNetwork {
        let Scale { scale, offset } = self.units.scale();
        let scaled =
            |Readout { head, .. }| Readout { head, scale: scale as f32, offset: offset as f32 };
        let readout = network.readout().map(scaled);
        network.with_readout(readout)
    }
}
