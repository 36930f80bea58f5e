//! Soft actor-critic (Haarnoja et al. 2018).

use burn::tensor::Tensor;
use maxent_loss::soft_value;
use maxent_nets::{AnyNetwork, Head, Sample, squashed_gaussian};
use maxent_ops::mean_actor_loss;

use super::{Improvement, Parts, Rule, TensorBatch, action_values};

pub struct Sac;

impl Rule for Sac {
    fn target_value(
        &self,
        parts: &Parts,
        inputs: Tensor<2>,
        noise: Option<Tensor<2>>,
    ) -> Tensor<1> {
        let Sample { action, log_prob } = draw(&parts.actor().current(), inputs.clone(), noise);
        let q = parts.value_of(&parts.critics.target(), inputs, action);
        soft_value(q, log_prob, parts.temperature.alpha())
    }

    fn entropy(
        &self,
        parts: &Parts,
        inputs: Tensor<2>,
        noise: Option<Tensor<2>>,
    ) -> Option<Tensor<1>> {
        Some(-draw(&parts.actor().current(), inputs, noise).log_prob)
    }

    fn improve(
        &self,
        parts: &mut Parts,
        batch: &TensorBatch,
        _: Tensor<3>,
        tau: Option<f32>,
    ) -> Improvement {
        let actor = parts.actor().training();
        let Sample { action, log_prob } = draw(&actor, batch.inputs.clone(), batch.noise.clone());
        let q = action_values(&parts.critics.current(), batch.inputs.clone(), action);
        let loss = mean_actor_loss(q, parts.mix, log_prob.clone(), parts.temperature.alpha());
        let loss = parts.descend_actor(actor, loss, tau);
        Improvement { loss: Some(loss), entropy: Some(-log_prob.without_autodiff()) }
    }

    fn head(&self, _: &Parts) -> Head {
        Head::Gaussian
    }

    fn needs_noise(&self) -> bool {
        true
    }
}

fn draw(actor: &AnyNetwork, inputs: Tensor<2>, noise: Option<Tensor<2>>) -> Sample {
    let noise = noise.expect("a batch for continuous SAC carries noise");
    squashed_gaussian(actor.forward(inputs).squeeze_dim(0), noise)
}
