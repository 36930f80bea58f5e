//! Soft Q-learning (Haarnoja et al. 2017), whose policy is the softmax of its critics' mean.

use burn::tensor::Tensor;
use maxent_loss::{CriticMix, categorical_entropy, soft_policy};
use maxent_nets::{AnyNetwork, Head, download};

use crate::agent::{Agent, Choices, Critics, State, Temperature, Turn, Update};

#[derive(Clone)]
pub struct SoftQ {
    pub critics: Critics,
    pub temperature: Temperature,
    pub choices: Choices,
}

impl Agent for SoftQ {
    fn name(&self) -> &'static str {
        "soft-q"
    }

    fn update(&mut self, turn: &Turn) -> Update {
        let (batch, alpha) = (&turn.batch, self.temperature.begin(turn));
        let policy = |q, inputs| soft_policy(self.choices.masked(q, inputs), alpha.clone());
        let entropy_by = |q: Tensor<3>, inputs| {
            categorical_entropy(policy(CriticMix::Mean.apply(q).squeeze_dim(0), inputs))
        };

        let passed = (batch.passed.as_ref())
            .map(|at| entropy_by(self.critics.current().forward(at.inputs.clone()), &at.inputs));
        // The soft maximum is the value of the softmax policy, with its entropy.
        let (mut update, q) = self.critics.learn_choices(turn, |next_q| {
            let log_probs = policy(next_q, &batch.next_inputs);
            let next = categorical_entropy(log_probs.clone());
            (log_probs.exp(), self.temperature.bonus(turn, next, passed))
        });

        let entropy = update.entropy.insert(entropy_by(q, &batch.inputs));
        self.temperature.tune(entropy.clone(), turn);
        update
    }

    fn policy(&self) -> AnyNetwork {
        self.critics.current()
    }

    fn head(&self) -> Head {
        Head::Categorical { temperature: download(self.temperature.alpha())[0] }
    }

    fn critics(&self) -> &Critics {
        &self.critics
    }

    fn state(&mut self) -> State<'_> {
        [self.critics.state(), self.temperature.state()].into_iter().flatten().collect()
    }

    fn alpha(&self) -> Option<Tensor<1>> {
        Some(self.temperature.alpha())
    }

    fn can_be_captured(&self) -> bool {
        true
    }
}
