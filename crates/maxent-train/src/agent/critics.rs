use burn::tensor::Tensor;
use maxent_core::EnvSpec;
use maxent_loss::{CriticMix, ValueHead};
use maxent_nets::{AnyNetwork, Readout};
use maxent_ops::{
    Descent, Stack, critic_descent, expectation, join_columns, mean_value_loss, mix_estimates,
    project,
};

use super::{Model, State, TensorBatch, Turn, Update};
use crate::{Config, NetworkShape};

/// The critics with their targets, and the way in which they learn values.
///
/// For continuous actions their input is a state and an action. For discrete ones it is a state,
/// with the choices in all parts but one if there are several, and they answer for every choice.
#[derive(Clone)]
pub struct Critics {
    model: Model,
    head: ValueHead,
    mix: CriticMix,
    /// The choices of all parts, if actions are discrete.
    choices: Option<usize>,
    largest_entropy: f32,
    /// The discounted number of steps after the first.
    later_steps: f32,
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
    /// Starts to train `network`. The width of its output says whether it learns distributions.
    pub fn new(network: AnyNetwork, config: &Config, spec: &EnvSpec) -> Self {
        let choices = Some(spec.actions.choices()).filter(|&choices| choices > 0);
        let device = network.parameters().first().map(Tensor::device).unwrap_or_default();
        let input = Tensor::zeros([1, NetworkShape::of_critics(config, spec).inputs], &device);
        Self {
            head: ValueHead::of_width(network.forward(input).dims()[2] / choices.unwrap_or(1)),
            model: Model::new(network, true),
            mix: config.critic_mix,
            choices,
            largest_entropy: spec.actions.largest_entropy() as f32,
            later_steps: (config.gamma / (1.0 - config.gamma).max(1e-12)) as f32,
        }
    }

    /// What their outputs stand for.
    pub fn head(&self) -> ValueHead {
        self.head
    }

    /// How their estimates become one.
    pub fn mix(&self) -> CriticMix {
        self.mix
    }

    /// The critics as they are now, with their weights as constants. They give values.
    pub fn current(&self) -> AnyNetwork {
        self.model.current().with_readout(Some(Readout::unscaled(self.head)))
    }

    /// The same of the target critics.
    pub fn target(&self) -> AnyNetwork {
        self.model.target().with_readout(Some(Readout::unscaled(self.head)))
    }

    /// Each critic's value of continuous actions, `[critics, batch, 1]`, for a policy to climb.
    pub fn values(&self, inputs: Tensor<2>, actions: Tensor<2>) -> Tensor<3> {
        expectation(self.head, self.model.current().forward(join_columns(inputs, actions)))
    }

    /// One step towards the value of taking `next_actions` next, by the target critics.
    pub fn learn(&mut self, turn: &Turn, next_actions: Tensor<2>, bonus: Option<Bonus>) -> Update {
        let batch = &turn.batch;
        let pairs = join_columns(batch.inputs.clone(), batch.actions.clone());
        let next_pairs = join_columns(batch.next_inputs.clone(), next_actions);
        let outputs = self.model.target().forward_beside(next_pairs.clone(), pairs.clone());
        let target = self.target_for(batch, mix_estimates(self.head, self.mix, outputs), bonus);

        let planned = |stack| critic_descent(stack, &pairs, &target, batch.weights.as_ref());
        if let Some(Descent { loss, gradient, seen: q }) = self.stack().and_then(planned) {
            self.model.step(vec![Some(gradient)], turn);
            let target = target.squeeze_dim(1);
            return Update { critic_loss: loss, actor_loss: None, q, target, entropy: None };
        }
        let training = self.model.training();
        let outputs = training.forward_beside(pairs, next_pairs);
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
        let (inputs, next_inputs) = (&batch.inputs, &batch.next_inputs);
        let outputs = self.model.target().forward_beside(next_inputs.clone(), inputs.clone());
        let estimates = mix_estimates(self.head, self.mix, by_choice(outputs));
        let (probabilities, bonus) =
            policy(self.head.mean(estimates.clone()).reshape([rows, choices]));
        let next = estimates.reshape([rows, choices, width]) * probabilities.unsqueeze_dim(2);
        let target = self.target_for(batch, next.sum_dim(1).squeeze_dim(1), Some(bonus));

        let training = self.model.training();
        let outputs = training.forward_beside(inputs.clone(), next_inputs.clone());
        let [critics, ..] = outputs.dims();
        let values = expectation(self.head, by_choice(outputs.clone().without_autodiff()));
        let taken =
            batch.actions.clone().int().reshape([1, rows, 1, 1]).expand([critics, rows, 1, width]);
        let taken = outputs.reshape([critics, rows, choices, width]).gather(2, taken);
        let update = self.descend(training, taken.squeeze_dim(2), target, turn);
        (update, values.reshape([critics, rows, choices]))
    }

    pub(crate) fn stack(&self) -> Option<Stack<'_>> {
        self.model.stack()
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
        let mut values = self.head.back_up(&next, rewards, batch.discounts.clone());
        if let Some(range) = &batch.value_range {
            let [lowest, highest] = self.bounds(range, bonus).map(|end| end.expand(values.dims()));
            values = values.max_pair(lowest).min_pair(highest);
        }
        project(self.head, next, values)
    }

    /// The `range` that rewards allow, widened by what entropy can earn or cost. That of a drawn
    /// action has no bounds of its own, so it goes by the batch.
    fn bounds(&self, range: &Tensor<1>, bonus: Option<Bonus>) -> [Tensor<1>; 2] {
        let [lowest, highest] = [0, 1].map(|end| range.clone().narrow(0, end, 1));
        let Some(Bonus { alpha, next, .. }) = bonus else { return [lowest, highest] };
        let weight = alpha * self.later_steps;
        [
            lowest + weight.clone() * next.clone().min().clamp_max(0.0),
            highest + weight * next.max().clamp_min(self.largest_entropy),
        ]
    }

    fn descend(
        &mut self,
        training: AnyNetwork,
        outputs: Tensor<3>,
        target: Tensor<2>,
        turn: &Turn,
    ) -> Update {
        let weights = turn.batch.weights.clone();
        let loss = mean_value_loss(self.head, outputs.clone(), target.clone(), weights);
        let critic_loss = self.model.descend(training, loss, turn);
        let q = expectation(self.head, outputs.without_autodiff()).squeeze_dim(2);
        let target = self.head.mean(target).squeeze_dim(1);
        Update { critic_loss, actor_loss: None, q, target, entropy: None }
    }
}
