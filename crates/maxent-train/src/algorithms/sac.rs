//! Soft actor-critic (Haarnoja et al. 2018).

use burn::tensor::Tensor;
use maxent_nets::{AnyNetwork, Head, Sample, squashed_gaussian};
use maxent_ops::{Descent, actor_descent, mean_actor_loss};

use crate::agent::{Agent, Critics, Model, State, Temperature, Turn, Update};

#[derive(Clone)]
pub struct Sac {
    pub actor: Model,
    pub critics: Critics,
    pub temperature: Temperature,
}

impl Agent for Sac {
    fn name(&self) -> &'static str {
        "sac"
    }

    fn update(&mut self, turn: &Turn) -> Update {
        let (batch, alpha) = (&turn.batch, self.temperature.begin(turn));

        let actor = self.actor.current();
        let next = draw(&actor, &batch.next_inputs, &batch.next_noise);
        let passed = batch.passed.as_ref().map(|at| -draw(&actor, &at.inputs, &at.noise).log_prob);
        // Adam writes in place only to weights that nothing else holds.
        drop(actor);
        let bonus = self.temperature.bonus(turn, -next.log_prob, passed);
        let mut update = self.critics.learn(turn, next.action, Some(bonus));
        if !turn.steps_policy {
            return update;
        }

        let (loss, log_prob) = self.step_actor(turn, alpha);
        update.actor_loss = Some(loss);
        let entropy = update.entropy.insert(-log_prob);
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
        Head::Gaussian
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
        true
    }

    fn can_be_captured(&self) -> bool {
        true
    }
}

impl Sac {
    /// Gives the loss, and the log-probabilities of the actions drawn.
    fn step_actor(&mut self, turn: &Turn, alpha: Tensor<1>) -> (Tensor<1>, Tensor<1>) {
        let (inputs, noise, mix) = (&turn.batch.inputs, &turn.batch.noise, self.critics.mix());
        let planned = |(actor, critics)| {
            actor_descent([actor, critics], mix, [inputs, noise.as_ref()?], &alpha)
        };
        if let Some(Descent { loss, gradient, seen }) =
            self.actor.stack().zip(self.critics.stack()).and_then(planned)
        {
            self.actor.step(vec![Some(gradient)], turn);
            return (loss, seen);
        }
        let actor = self.actor.training();
        let Sample { action, log_prob } = draw(&actor, inputs, noise);
        let q = self.critics.values(inputs.clone(), action);
        let loss = mean_actor_loss(q, mix, log_prob.clone(), alpha);
        (self.actor.descend(actor, loss, turn), log_prob.without_autodiff())
    }
}

fn draw(actor: &AnyNetwork, inputs: &Tensor<2>, noise: &Option<Tensor<2>>) -> Sample {
    let noise = noise.clone().expect("a batch for continuous SAC carries noise");
    squashed_gaussian(actor.forward(inputs.clone()).squeeze_dim(0), noise)
}
