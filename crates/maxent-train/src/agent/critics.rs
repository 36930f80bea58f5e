use burn::tensor::Tensor;
use maxent_core::{ActionSpace, EnvSpec};
use maxent_loss::{CriticMix, ValueHead};
use maxent_nets::AnyNetwork;
use maxent_ops::{join_columns, mean_critic_loss};

use super::{Model, State, TensorBatch, Turn, Update};
use crate::Config;

/// The critics with their targets, and the way in which they learn values.
///
/// For continuous actions their input is a state and an action. For discrete ones it is a state,
/// and they answer for every choice.
#[derive(Clone)]
pub struct Critics {
    model: Model,
    head: ValueHead,
    mix: CriticMix,
    /// The number of actions, if they are discrete.
    choices: Option<usize>,
    /// The most that the entropy of all later steps can add to a value, at α = 1.
    largest_entropy_return: f32,
}

/// The entropy that a soft target earns.
pub struct Bonus {
    /// `[1]`
    pub alpha: Tensor<1>,
    /// `[batch]`: the policy's entropy at the next inputs, or `−ln π` of the action drawn there.
    pub next: Tensor<1>,
    /// `[(n − 1) · batch]`: the same at the [passed states](super::PassedStates).
    pub passed: Option<Tensor<1>>,
}

impl Critics {
    /// Starts to train `network`.
    pub fn new(network: AnyNetwork, config: &Config, spec: &EnvSpec) -> Self {
        let later_steps = config.gamma / (1.0 - config.gamma).max(1e-12);
        Self {
            model: Model::new(network, true),
            head: ValueHead::Scalar,
            mix: config.critic_mix,
            choices: if let ActionSpace::Discrete(count) = spec.actions {
                Some(count)
            } else {
                None
            },
            largest_entropy_return: (spec.actions.largest_entropy() * later_steps) as f32,
        }
    }

    /// How their estimates become one.
    pub fn mix(&self) -> CriticMix {
        self.mix
    }

    /// The critics as they are now, with their weights as constants.
    pub fn current(&self) -> AnyNetwork {
        self.model.current()
    }

    /// The target critics.
    pub fn target(&self) -> AnyNetwork {
        self.model.target()
    }

    /// Each critic's value of continuous actions, `[critics, batch, 1]`, for a policy to climb.
    pub fn values(&self, inputs: Tensor<2>, actions: Tensor<2>) -> Tensor<3> {
        self.current().forward(join_columns(inputs, actions))
    }

    /// One step towards the value of taking `next_actions` next, by the target critics.
    pub fn learn(&mut self, turn: &Turn, next_actions: Tensor<2>, bonus: Option<Bonus>) -> Update {
        let batch = &turn.batch;
        let pairs = join_columns(batch.inputs.clone(), batch.actions.clone());
        let next_pairs = join_columns(batch.next_inputs.clone(), next_actions);
        let next = self.head.mix(self.mix, self.target().forward(next_pairs));
        let target = self.target_for(batch, next, bonus);

        let training = self.model.training();
        let outputs = training.forward(pairs);
        self.descend(training, outputs, target, turn)
    }

    /// One step towards the soft value of choosing next by `policy`. That is given the target
    /// critics' `[batch, choices]` values, and gives probabilities with the entropy that they earn.
    ///
    /// Also returns each critic's value of every choice from before the step.
    pub fn learn_choices(
        &mut self,
        turn: &Turn,
        policy: impl FnOnce(Tensor<2>) -> (Tensor<2>, Bonus),
    ) -> (Update, Tensor<3>) {
        let (batch, width) = (&turn.batch, self.head.width());
        let ([rows, _], choices) =
            (batch.inputs.dims(), self.choices.expect("actions are discrete"));
        let by_choice =
            |outputs: Tensor<3>| outputs.reshape([-1, (rows * choices) as i64, width as i64]);
        let outputs = self.target().forward(batch.next_inputs.clone());
        let estimates = self.head.mix(self.mix, by_choice(outputs));
        let (probabilities, bonus) =
            policy(self.head.mean(estimates.clone()).reshape([rows, choices]));
        let next = estimates.reshape([rows, choices, width]) * probabilities.unsqueeze_dim(2);
        let target = self.target_for(batch, next.sum_dim(1).squeeze_dim(1), Some(bonus));

        let training = self.model.training();
        let outputs = training.forward(batch.inputs.clone());
        let [critics, ..] = outputs.dims();
        let values = self.head.expectation(by_choice(outputs.clone().without_autodiff()));
        let taken =
            batch.actions.clone().int().reshape([1, rows, 1, 1]).expand([critics, rows, 1, width]);
        let taken = outputs.reshape([critics, rows, choices, width]).gather(2, taken);
        let update = self.descend(training, taken.squeeze_dim(2), target, turn);
        (update, values.reshape([critics, rows, choices]))
    }

    /// Their tensors.
    pub fn state(&mut self) -> State<'_> {
        self.model.state("critics")
    }

    /// The estimate that the critics are to learn, from that of the `next` step.
    fn target_for(&self, batch: &TensorBatch, next: Tensor<2>, bonus: Option<Bonus>) -> Tensor<2> {
        let mut rewards = batch.returns.clone();
        if let Some(Bonus { alpha, next, passed }) = &bonus {
            let mut entropy = next.clone() * batch.discounts.clone();
            if let Some((passed, states)) = passed.clone().zip(batch.passed.as_ref()) {
                let discounted = passed.reshape(states.discounts.dims()) * states.discounts.clone();
                entropy = entropy + discounted.sum_dim(0).squeeze_dim(0);
            }
            rewards = rewards + entropy * alpha.clone();
        }
        self.head.target(next, rewards, batch.discounts.clone(), |values| {
            let Some(range) = &batch.value_range else { return values };
            let [lowest, mut highest] = [0, 1].map(|end| range.clone().narrow(0, end, 1));
            if let Some(Bonus { alpha, .. }) = bonus {
                highest = highest + alpha * self.largest_entropy_return;
            }
            let shape = values.dims();
            values.max_pair(lowest.expand(shape)).min_pair(highest.expand(shape))
        })
    }

    fn descend(
        &mut self,
        training: AnyNetwork,
        outputs: Tensor<3>,
        target: Tensor<2>,
        turn: &Turn,
    ) -> Update {
        let target = target.squeeze_dim(1);
        let loss = mean_critic_loss(outputs.clone(), target.clone(), turn.batch.weights.clone());
        let critic_loss = self.model.descend(training, loss, turn);
        let q = outputs.without_autodiff().squeeze_dim(2);
        Update { critic_loss, actor_loss: None, q, target, entropy: None }
    }
}
