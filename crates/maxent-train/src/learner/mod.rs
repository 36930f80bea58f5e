//! One update rule for all learners, which differ only in their [`Rule`].

mod batch;
mod captured;
mod ddpg;
mod discrete;
mod model;
mod networks;
mod runner;
mod sac;
mod temperature;

pub(crate) use batch::{PackedBatch, ValueRange};
pub use batch::{PassedStates, TensorBatch};
use burn::tensor::{Device, Tensor};
use maxent_core::{ActionSpace, EnvSpec};
use maxent_loss::{CriticMix, soft_target};
use maxent_nets::{AnyNetwork, DenseStack, Head};
use maxent_ops::{join_columns, mean_critic_loss};
use model::Model;
pub use networks::{NetworkShape, Networks};
pub(crate) use runner::Runner;
use temperature::Temperature;

use crate::{Algorithm, Config, TrainError, config::largest_entropy};

/// The networks, their optimisers and the temperature, with the rule that updates them.
#[derive(Clone)]
pub struct Learner {
    rule: &'static dyn Rule,
    parts: Parts,
    tau: f32,
    target_every: u64,
    /// The most that the entropy of all later steps can add to a value, at α = 1.
    largest_entropy_return: f32,
    updates: u64,
}

#[derive(Clone)]
struct Parts {
    /// Soft Q-learning has none: it acts on its critics.
    actor: Option<Model>,
    critics: Model,
    temperature: Temperature,
    mix: CriticMix,
    action_penalty: f32,
    action_noise: f32,
}

/// What sets one learner apart. `inputs` are features, and `noise` has a row for each.
trait Rule: Send + Sync {
    /// The soft state value, by the target critics.
    fn target_value(&self, parts: &Parts, inputs: Tensor<2>, noise: Option<Tensor<2>>)
    -> Tensor<1>;

    /// The policy's entropy, or `None` where it earns no bonus.
    fn entropy(
        &self,
        parts: &Parts,
        inputs: Tensor<2>,
        noise: Option<Tensor<2>>,
    ) -> Option<Tensor<1>>;

    /// The critics' `[critics, batch, 1]` values of the actions taken, and their whole output.
    fn taken_values(&self, critics: &AnyNetwork, batch: &TensorBatch) -> [Tensor<3>; 2] {
        let output = action_values(critics, batch.inputs.clone(), batch.actions.clone());
        [output.clone(), output]
    }

    /// Steps the policy, after the critics. `critic_output` is from before their step.
    fn improve(
        &self,
        parts: &mut Parts,
        batch: &TensorBatch,
        critic_output: Tensor<3>,
        tau: Option<f32>,
    ) -> Improvement;

    fn head(&self, parts: &Parts) -> Head;

    fn needs_noise(&self) -> bool {
        false
    }
}

struct Improvement {
    loss: Option<Tensor<1>>,
    entropy: Option<Tensor<1>>,
}

/// What one update saw. The tensors stay on the device until you read them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Update {
    /// `[1]`
    pub critic_loss: Tensor<1>,
    /// `[1]`; soft Q-learning has none.
    pub actor_loss: Option<Tensor<1>>,
    /// `[critics, batch]`: the values of the actions taken, before the update.
    pub q: Tensor<2>,
    /// `[batch]`: what they were moved towards.
    pub target: Tensor<1>,
    /// `[batch]`: the policy's entropy, or an estimate of it; DDPG has none.
    pub entropy: Option<Tensor<1>>,
}

impl Update {
    /// `[batch]`: the mean absolute error of the critics.
    pub fn td_errors(&self) -> Tensor<1> {
        (self.q.clone() - self.target.clone().unsqueeze()).abs().mean_dim(0).squeeze_dim(0)
    }
}

impl Learner {
    /// The learner that `config` names, on `networks`, which live on `device`.
    pub fn new(
        config: &Config,
        spec: &EnvSpec,
        networks: Networks,
        device: &Device,
    ) -> Result<Self, TrainError> {
        config.check(spec)?;
        let device = device.clone().without_autodiff();
        networks.check(config, spec, &device)?;
        let rule: &dyn Rule = match (config.algo, &spec.actions) {
            (Algorithm::Sac, ActionSpace::Continuous(_)) => &sac::Sac,
            (Algorithm::Sac, ActionSpace::Discrete(_)) => &discrete::DiscreteSac,
            (Algorithm::SoftQ, _) => &discrete::SoftQ,
            (Algorithm::Ddpg, _) => &ddpg::Ddpg,
        };
        let (rate, deterministic) = (config.lr as f32, config.algo == Algorithm::Ddpg);
        let parts = Parts {
            actor: networks.policy.map(|network| Model::new(network, rate, deterministic)),
            critics: Model::new(networks.critics, rate, true),
            temperature: Temperature::new(&config.temperature, rate, &device),
            mix: config.critic_mix,
            action_penalty: config.action_penalty as f32,
            action_noise: config.exploration.noise as f32,
        };
        let entropy = if deterministic { 0.0 } else { largest_entropy(&spec.actions) };
        Ok(Self {
            rule,
            parts,
            tau: config.tau as f32,
            target_every: config.target_every,
            largest_entropy_return: (entropy * config.gamma / (1.0 - config.gamma).max(1e-12))
                as f32,
            updates: 0,
        })
    }

    /// Steps the critics, then the policy, then the temperature, all with the α from before.
    pub fn update(&mut self, batch: &TensorBatch) -> Update {
        self.updates += 1;
        let tau = self.updates.is_multiple_of(self.target_every).then_some(self.tau);
        let target = self.target(batch);

        let critics = self.parts.critics.training();
        let [q, critic_output] = self.rule.taken_values(&critics, batch);
        let loss = mean_critic_loss(q.clone(), target.clone(), batch.weights.clone());
        let critic_loss = self.parts.critics.descend(critics, loss, tau);

        let Improvement { loss: actor_loss, entropy } =
            self.rule.improve(&mut self.parts, batch, critic_output.without_autodiff(), tau);
        if let Some(entropy) = &entropy {
            self.parts.temperature.tune(entropy.clone(), batch.log_alpha_floor.clone());
        }
        Update { critic_loss, actor_loss, q: q.without_autodiff().squeeze_dim(2), target, entropy }
    }

    fn target(&self, batch: &TensorBatch) -> Tensor<1> {
        let alpha = || self.parts.temperature.alpha();
        let mut returns = batch.returns.clone();
        if let Some(passed) = &batch.passed
            && let Some(entropy) =
                self.rule.entropy(&self.parts, passed.inputs.clone(), passed.noise.clone())
        {
            let bonus = entropy.reshape(passed.discounts.dims()) * passed.discounts.clone();
            returns = returns + bonus.sum_dim(0).squeeze_dim(0) * alpha();
        }
        let next_value = self.rule.target_value(
            &self.parts,
            batch.next_inputs.clone(),
            batch.next_noise.clone(),
        );
        let target = soft_target(returns, batch.discounts.clone(), next_value);
        let Some(range) = &batch.value_range else { return target };
        let [lowest, highest] = [0, 1].map(|end| range.clone().narrow(0, end, 1));
        let highest = highest + alpha() * self.largest_entropy_return;
        let shape = target.dims();
        target.max_pair(lowest.expand(shape)).min_pair(highest.expand(shape))
    }

    /// The number of updates so far.
    pub fn updates(&self) -> u64 {
        self.updates
    }

    /// The temperature α.
    pub fn temperature(&self) -> f32 {
        self.parts.temperature.value()
    }

    /// The network that acts, as it is now.
    pub fn policy_network(&self) -> AnyNetwork {
        self.parts.actor.as_ref().unwrap_or(&self.parts.critics).current()
    }

    /// How that network's output becomes an action.
    pub fn head(&self) -> Head {
        self.rule.head(&self.parts)
    }

    /// The critics, as they are now.
    pub fn critics(&self) -> AnyNetwork {
        self.parts.critics.current()
    }

    /// The target critics, as they are now.
    pub fn target_critics(&self) -> AnyNetwork {
        self.parts.critics.target()
    }

    /// Every tensor that an update changes, with its name in checkpoints.
    pub(crate) fn state(&mut self) -> Vec<(String, &mut Tensor<1>)> {
        self.state_named(false)
    }

    /// Like [`state`](Self::state). Format 1 named parameters `by_place`.
    pub(crate) fn state_named(&mut self, by_place: bool) -> Vec<(String, &mut Tensor<1>)> {
        let Parts { actor, critics, temperature, .. } = &mut self.parts;
        let mut state = critics.state("critics", by_place);
        state.extend(actor.iter_mut().flat_map(|actor| actor.state("actor", by_place)));
        state.extend(temperature.state());
        state
    }

    /// Whether every update does the same work. A user's module may not: dropout, for one, draws
    /// its seeds on the host.
    fn repeats_itself(&self) -> bool {
        self.target_every == 1 && self.users_networks().next().is_none()
    }

    fn users_networks(&self) -> impl Iterator<Item = AnyNetwork> {
        let networks = [self.policy_network(), self.critics()].into_iter();
        networks.filter(|network| network.downcast::<DenseStack>().is_none())
    }

    pub(crate) fn set_learning_rate(&mut self, rate: f32) {
        let Parts { actor, critics, temperature, .. } = &mut self.parts;
        actor.iter_mut().chain([critics]).for_each(|model| model.learning_rate = rate);
        temperature.tuning.iter_mut().for_each(|tuning| tuning.learning_rate = rate);
    }

    pub(crate) fn set_updates(&mut self, updates: u64) {
        self.updates = updates;
    }
}

impl Parts {
    fn actor(&self) -> &Model {
        self.actor.as_ref().expect("`Networks::check` saw to it")
    }

    fn descend_actor(&mut self, actor: AnyNetwork, loss: Tensor<1>, tau: Option<f32>) -> Tensor<1> {
        self.actor.as_mut().expect("`Networks::check` saw to it").descend(actor, loss, tau)
    }

    /// The critics' mixed value of continuous actions.
    fn value_of(&self, critics: &AnyNetwork, inputs: Tensor<2>, actions: Tensor<2>) -> Tensor<1> {
        self.mix.apply(action_values(critics, inputs, actions)).reshape([-1])
    }
}

/// Each critic's value of continuous actions: `[critics, batch, 1]`.
fn action_values(critics: &AnyNetwork, inputs: Tensor<2>, actions: Tensor<2>) -> Tensor<3> {
    critics.forward(join_columns(inputs, actions))
}
