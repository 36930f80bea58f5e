//! The built-in agents. Each file reads as its update does, from top to bottom.

mod ddpg;
mod discrete_sac;
mod parts;
mod sac;
mod soft_q;

use burn::tensor::Device;
use maxent_core::EnvSpec;

use crate::{
    Agent, Algorithm, Config, Networks,
    agent::{Choices, Critics, Model, Temperature},
};

/// The agent that `config` names, on networks that have been checked against it.
pub fn built_in(
    config: &Config,
    spec: &EnvSpec,
    Networks { policy, critics }: Networks,
    device: &Device,
) -> Box<dyn Agent> {
    let critics = Critics::new(critics, config, spec);
    let temperature = Temperature::new(&config.temperature, spec, device);
    let choices = Choices::new(spec);
    let Some(policy) = policy else {
        return Box::new(soft_q::SoftQ { critics, temperature, choices });
    };
    let actor = match config.algo {
        Algorithm::Ddpg => Model::new(policy, true),
        _ => Model::averaged(policy, config.policy_tau as f32),
    };
    match (config.algo, spec.actions.counts()) {
        (Algorithm::Ddpg, _) => Box::new(ddpg::Ddpg {
            actor,
            critics,
            action_penalty: config.action_penalty as f32,
            noise: config.exploration.noise as f32,
        }),
        (_, []) => Box::new(sac::Sac { actor, critics, temperature }),
        (_, [_, others @ ..]) => {
            let parts = (!others.is_empty())
                .then(|| parts::Parts::new(&spec.actions, choices.clone(), device));
            Box::new(discrete_sac::DiscreteSac { actor, critics, temperature, choices, parts })
        }
    }
}
