//! The learners for discrete actions. Their critics give a value for every action, so soft values
//! are exact sums.

use burn::tensor::{Tensor, activation::log_softmax};
use maxent_loss::{
    CriticMix, categorical_entropy, categorical_soft_value, discrete_actor_loss, soft_maximum,
    soft_policy,
};
use maxent_nets::{AnyNetwork, Head};

use super::{Improvement, Parts, Rule, TensorBatch};

/// Soft actor-critic with a categorical policy (Christodoulou 2019).
pub struct DiscreteSac;

impl Rule for DiscreteSac {
    fn target_value(&self, parts: &Parts, inputs: Tensor<2>, _: Option<Tensor<2>>) -> Tensor<1> {
        let log_probs = log_probs(&parts.actor().current(), inputs.clone());
        categorical_soft_value(target_q(parts, inputs), log_probs, parts.temperature.alpha())
    }

    fn entropy(&self, parts: &Parts, inputs: Tensor<2>, _: Option<Tensor<2>>) -> Option<Tensor<1>> {
        Some(categorical_entropy(log_probs(&parts.actor().current(), inputs)))
    }

    fn taken_values(&self, critics: &AnyNetwork, batch: &TensorBatch) -> [Tensor<3>; 2] {
        taken_values(critics, batch)
    }

    fn improve(
        &self,
        parts: &mut Parts,
        batch: &TensorBatch,
        q: Tensor<3>,
        tau: Option<f32>,
    ) -> Improvement {
        let actor = parts.actor().training();
        let log_probs = log_probs(&actor, batch.inputs.clone());
        let q = parts.mix.apply(q).squeeze_dim(0);
        let losses = discrete_actor_loss(q, log_probs.clone(), parts.temperature.alpha());
        let entropy = categorical_entropy(log_probs.without_autodiff());
        let loss = parts.descend_actor(actor, losses.mean(), tau);
        Improvement { loss: Some(loss), entropy: Some(entropy) }
    }

    fn head(&self, _: &Parts) -> Head {
        Head::Categorical { temperature: 1.0 }
    }
}

/// Soft Q-learning (Haarnoja et al. 2017), whose policy is the softmax of its critics' mean.
pub struct SoftQ;

impl Rule for SoftQ {
    fn target_value(&self, parts: &Parts, inputs: Tensor<2>, _: Option<Tensor<2>>) -> Tensor<1> {
        soft_maximum(target_q(parts, inputs), parts.temperature.alpha())
    }

    fn entropy(&self, parts: &Parts, inputs: Tensor<2>, _: Option<Tensor<2>>) -> Option<Tensor<1>> {
        Some(softmax_entropy(parts, parts.critics.current().forward(inputs)))
    }

    fn taken_values(&self, critics: &AnyNetwork, batch: &TensorBatch) -> [Tensor<3>; 2] {
        taken_values(critics, batch)
    }

    fn improve(
        &self,
        parts: &mut Parts,
        _: &TensorBatch,
        q: Tensor<3>,
        _: Option<f32>,
    ) -> Improvement {
        Improvement { loss: None, entropy: Some(softmax_entropy(parts, q)) }
    }

    fn head(&self, parts: &Parts) -> Head {
        Head::Categorical { temperature: parts.temperature.value() }
    }
}

fn softmax_entropy(parts: &Parts, q: Tensor<3>) -> Tensor<1> {
    let q = CriticMix::Mean.apply(q).squeeze_dim(0);
    categorical_entropy(soft_policy(q, parts.temperature.alpha()))
}

fn log_probs(actor: &AnyNetwork, inputs: Tensor<2>) -> Tensor<2> {
    log_softmax(actor.forward(inputs).squeeze_dim(0), 1)
}

fn target_q(parts: &Parts, inputs: Tensor<2>) -> Tensor<2> {
    parts.mix.apply(parts.critics.target().forward(inputs)).squeeze_dim(0)
}

fn taken_values(critics: &AnyNetwork, batch: &TensorBatch) -> [Tensor<3>; 2] {
    let output = critics.forward(batch.inputs.clone());
    let taken = batch.actions.clone().int().unsqueeze::<3>().repeat_dim(0, output.dims()[0]);
    [output.clone().gather(2, taken), output]
}
