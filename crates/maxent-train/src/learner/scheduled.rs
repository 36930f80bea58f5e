use burn::tensor::Device;
use maxent_core::EnvSpec;
use maxent_nets::{AnyNetwork, DenseStack, Head, download};

use crate::{Agent, Config, Networks, TensorBatch, TrainError, Update, agent::Turn, algorithms};

/// An [`Agent`], with the count of its updates and what the config makes of that.
#[derive(Clone)]
pub struct Learner {
    pub(crate) agent: Box<dyn Agent>,
    pub(crate) updates: u64,
    pub(crate) learning_rate: f32,
    tau: f32,
    target_every: u64,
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
        Ok(Self {
            agent: make(config, spec, networks, &device),
            updates: 0,
            learning_rate: config.lr as f32,
            tau: config.tau as f32,
            target_every: config.target_every,
        })
    }

    /// Steps the critics, then the policy, then the temperature, all with the α from before.
    pub fn update(&mut self, batch: &TensorBatch) -> Update {
        self.updates += 1;
        let tau = self.updates.is_multiple_of(self.target_every).then_some(self.tau);
        self.agent.update(&Turn { batch: batch.clone(), learning_rate: self.learning_rate, tau })
    }

    /// The number of updates so far.
    pub fn updates(&self) -> u64 {
        self.updates
    }

    /// The temperature α; 0 for DDPG.
    pub fn temperature(&self) -> f32 {
        self.agent.alpha().map_or(0.0, |alpha| download(alpha)[0])
    }

    /// The network that acts, as it is now.
    pub fn policy_network(&self) -> AnyNetwork {
        self.agent.policy()
    }

    /// How that network's output becomes an action.
    pub fn head(&self) -> Head {
        self.agent.head()
    }

    /// The critics, as they are now.
    pub fn critics(&self) -> AnyNetwork {
        self.agent.critics().current()
    }

    /// The target critics, as they are now.
    pub fn target_critics(&self) -> AnyNetwork {
        self.agent.critics().target()
    }

    /// Whether every update does the same work. A user's module may not: dropout, for one, draws
    /// its seeds on the host.
    pub(super) fn repeats_itself(&self) -> bool {
        self.target_every == 1
            && self.agent.can_be_captured()
            && self.users_networks().next().is_none()
    }

    pub(super) fn users_networks(&self) -> impl Iterator<Item = AnyNetwork> {
        let networks = [self.policy_network(), self.critics()].into_iter();
        networks.filter(|network| network.downcast::<DenseStack>().is_none())
    }
}
