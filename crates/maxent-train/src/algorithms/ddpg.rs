//! Deep deterministic policy gradient (Lillicrap et al. 2016).

use burn::tensor::Tensor;
use maxent_nets::{AnyNetwork, Head};

use crate::agent::{Agent, Critics, Model, State, Turn, Update};

#[derive(Clone)]
pub struct Ddpg {
    pub actor: Model,
    pub critics: Critics,
    pub action_penalty: f32,
    pub noise: f32,
}

impl Agent for Ddpg {
    fn name(&self) -> &'static str {
        "ddpg"
    }

    fn update(&mut self, turn: &Turn) -> Update {
        let batch = &turn.batch;

        let next_action = act(&self.actor.target(), &batch.next_inputs);
        let mut update = self.critics.learn(turn, next_action, None);
        if !turn.steps_policy {
            return update;
        }

        let actor = self.actor.training();
        let action = act(&actor, &batch.inputs);
        let q = self.critics.mix().apply(self.critics.values(batch.inputs.clone(), action.clone()));
        let penalty = action.square().mean_dim(1) * self.action_penalty;
        let loss = (penalty - q.squeeze_dim(0)).mean();
        update.actor_loss = Some(self.actor.descend(actor, loss, turn));
        update
    }

    fn policy(&self) -> AnyNetwork {
        self.actor.current()
    }

    fn head(&self) -> Head {
        Head::Deterministic { noise: self.noise }
    }

    fn critics(&self) -> &Critics {
        &self.critics
    }

    fn state(&mut self) -> State<'_> {
        [self.critics.state(), self.actor.state("actor")].into_iter().flatten().collect()
    }

    fn can_be_captured(&self) -> bool {
        true
    }
}

fn act(actor: &AnyNetwork, inputs: &Tensor<2>) -> Tensor<2> {
    actor.forward(inputs.clone()).squeeze_dim(0).tanh()
}
