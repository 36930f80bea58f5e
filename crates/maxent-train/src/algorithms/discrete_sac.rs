//! Soft actor-critic with a categorical policy (Christodoulou 2019).

use burn::tensor::Tensor;
use maxent_loss::{categorical_entropy, discrete_actor_loss};
use maxent_nets::{AnyNetwork, Head};

use super::parts::Parts;
use crate::agent::{Agent, Choices, Critics, Model, State, Temperature, Turn, Update};

#[derive(Clone)]
pub struct DiscreteSac {
    pub actor: Model,
    pub critics: Critics,
    pub temperature: Temperature,
    pub choices: Choices,
    /// If an action has several.
    pub parts: Option<Parts>,
}

impl Agent for DiscreteSac {
    fn name(&self) -> &'static str {
        "sac"
    }

    fn update(&mut self, turn: &Turn) -> Update {
        let (batch, alpha) = (&turn.batch, self.temperature.begin(turn));

        let at = |inputs| self.choices.log_probs(&self.actor.current(), inputs);
        let next = at(&batch.next_inputs);
        let passed = batch.passed.as_ref().map(|passed| categorical_entropy(at(&passed.inputs)));
        let bonus = self.temperature.bonus(turn, categorical_entropy(next.clone()), passed);
        let (asked, next) = match &self.parts {
            Some(parts) => parts.for_critics(batch, next.exp()),
            None => (batch.clone(), next.exp()),
        };
        let asked = Turn { batch: asked, ..*turn };
        let (mut update, q) = self.critics.learn_choices(&asked, |_| (next, bonus));
        if !turn.steps_policy {
            return update;
        }

        let actor = self.actor.training();
        let log_probs = self.choices.log_probs(&actor, &batch.inputs);
        let [q, counted] = match &self.parts {
            Some(parts) => parts.for_actor(batch, &self.critics, log_probs.clone()),
            None => [self.critics.mix().apply(q).squeeze_dim(0), log_probs.clone()],
        };
        let loss = discrete_actor_loss(q, counted, alpha).mean();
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

    fn needs_noise(&self) -> bool {
        self.parts.is_some()
    }

    fn can_be_captured(&self) -> bool {
        true
    }
}
