//! Soft actor-critic with a categorical policy (Christodoulou 2019).

use burn::tensor::{Tensor, activation::log_softmax};
use maxent_loss::{categorical_entropy, discrete_actor_loss};
use maxent_nets::{AnyNetwork, Head};

use crate::agent::{Agent, Critics, Model, State, Temperature, Turn, Update};

#[derive(Clone)]
pub struct DiscreteSac {
    pub actor: Model,
    pub critics: Critics,
    pub temperature: Temperature,
}

impl Agent for DiscreteSac {
    fn name(&self) -> &'static str {
        "sac"
    }

    fn update(&mut self, turn: &Turn) -> Update {
        let (batch, alpha) = (&turn.batch, self.temperature.begin(turn));

        let at = |inputs| log_probs(&self.actor.current(), inputs);
        let next = at(&batch.next_inputs);
        let passed = batch.passed.as_ref().map(|passed| categorical_entropy(at(&passed.inputs)));
        let bonus = self.temperature.bonus(categorical_entropy(next.clone()), passed);
        let (mut update, q) = self.critics.learn_choices(turn, |_| (next.exp(), bonus));
        if !turn.steps_policy {
            return update;
        }

        let actor = self.actor.training();
        let log_probs = log_probs(&actor, &batch.inputs);
        let q = self.critics.mix().apply(q).squeeze_dim(0);
        let loss = discrete_actor_loss(q, log_probs.clone(), alpha).mean();
        update.actor_loss = Some(self.actor.descend(actor, loss, turn));

        let entropy = update.entropy.insert(categorical_entropy(log_probs.without_autodiff()));
        self.temperature.tune(entropy.clone(), turn);
        update
    }

    fn policy(&self) -> AnyNetwork {
        self.actor.current()
    }

    fn policy_to_keep(&self) -> AnyNetwork {
        self.actor.average()
    }

    fn head(&self) -> Head {
        Head::Categorical { temperature: 1.0 }
    }

    fn critics(&self) -> &Critics {
        &self.critics
    }

    fn state(&mut self) -> State<'_> {
        [self.critics.state(), self.actor.state("actor"), self.temperature.state()]
            .into_iter()
            .flatten()
            .collect()
    }

    fn alpha(&self) -> Option<Tensor<1>> {
        Some(self.temperature.alpha())
    }

    fn can_be_captured(&self) -> bool {
        true
    }
}

fn log_probs(actor: &AnyNetwork, inputs: &Tensor<2>) -> Tensor<2> {
    log_softmax(actor.forward(inputs.clone()).squeeze_dim(0), 1)
}
