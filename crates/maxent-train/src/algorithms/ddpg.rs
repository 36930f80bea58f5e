//! Deep deterministic policy gradient (Lillicrap et al. 2016).

use burn::tensor::Tensor;
use maxent_nets::{AnyNetwork, Head};

use super::{Improvement, Parts, Rule, TensorBatch};

pub struct Ddpg;

impl Rule for Ddpg {
    fn target_value(&self, parts: &Parts, inputs: Tensor<2>, _: Option<Tensor<2>>) -> Tensor<1> {
        let action = act(&parts.actor().target(), inputs.clone());
        parts.value_of(&parts.critics.target(), inputs, action)
    }

    fn entropy(&self, _: &Parts, _: Tensor<2>, _: Option<Tensor<2>>) -> Option<Tensor<1>> {
        None
    }

    fn improve(
        &self,
        parts: &mut Parts,
        batch: &TensorBatch,
        _: Tensor<3>,
        tau: Option<f32>,
    ) -> Improvement {
        let actor = parts.actor().training();
        let action = act(&actor, batch.inputs.clone());
        let q = parts.value_of(&parts.critics.current(), batch.inputs.clone(), action.clone());
        let penalty = action.square().mean_dim(1).squeeze_dim(1) * parts.action_penalty;
        let loss = parts.descend_actor(actor, (penalty - q).mean(), tau);
        Improvement { loss: Some(loss), entropy: None }
    }

    fn head(&self, parts: &Parts) -> Head {
        Head::Deterministic { noise: parts.action_noise }
    }
}

fn act(actor: &AnyNetwork, inputs: Tensor<2>) -> Tensor<2> {
    actor.forward(inputs).squeeze_dim(0).tanh()
}
