//! An algorithm of your own: TD3 (Fujimoto et al. 2018). It gets replay, hindsight, evaluation and
//! checkpoints from the trainer.

use burn::tensor::{Device, Tensor};
use maxent::{
    Algorithm, Backend, Checkpoint, Config, EnvSpec, Trainer,
    nets::{AnyNetwork, Head},
    train::{
        Networks,
        agent::{Agent, Critics, Model, State, Turn, Update},
    },
};

const SMOOTHING: f32 = 0.2;
const LARGEST_SMOOTHING: f32 = 0.5;

/// Twin critics, a target policy that is smoothed by noise, and a deterministic actor.
#[derive(Clone)]
pub struct Td3 {
    actor: Model,
    critics: Critics,
    exploration: f32,
}

impl Td3 {
    /// What `TrainerBuilder::agent` asks for.
    pub fn new(config: &Config, spec: &EnvSpec, networks: Networks, _: &Device) -> Self {
        Self {
            actor: Model::new(networks.policy.expect("`ddpg` has a policy"), true),
            critics: Critics::new(networks.critics, config, spec),
            exploration: config.exploration.noise as f32,
        }
    }
}

impl Agent for Td3 {
    fn name(&self) -> &'static str {
        "td3"
    }

    fn update(&mut self, turn: &Turn) -> Update {
        let batch = &turn.batch;
        let act = |actor: &AnyNetwork, inputs: &Tensor<2>| {
            actor.forward(inputs.clone()).squeeze_dim::<2>(0).tanh()
        };

        let noise = batch.next_noise.clone().expect("it asked for noise") * SMOOTHING;
        let smoothed = act(&self.actor.target(), &batch.next_inputs)
            + noise.clamp(-LARGEST_SMOOTHING, LARGEST_SMOOTHING);
        let mut update = self.critics.learn(turn, smoothed.clamp(-1.0, 1.0), None);
        if !turn.steps_policy {
            return update;
        }

        let actor = self.actor.training();
        let q = self.critics.values(batch.inputs.clone(), act(&actor, &batch.inputs));
        update.actor_loss = Some(self.actor.descend(actor, -q.narrow(0, 0, 1).mean(), turn));
        update
    }

    fn policy(&self) -> AnyNetwork {
        self.actor.current()
    }

    fn head(&self) -> Head {
        Head::Deterministic { noise: self.exploration }
    }

    fn critics(&self) -> &Critics {
        &self.critics
    }

    fn state(&mut self) -> State<'_> {
        self.critics.state().into_iter().chain(self.actor.state("actor")).collect()
    }

    fn needs_noise(&self) -> bool {
        true
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Backend::Cpu.device()?;
    let task = || maxent::task("point-maze");
    let mut config = maxent::preset(&task()?);
    // TD3 has DDPG's networks, goes by the lesser critic, and moves the rest half as often.
    config.algo = Algorithm::Ddpg;
    config.apply_toml("critic_mix = 'min'\npolicy_every = 2\ntarget_every = 2")?;

    let mut trainer = Trainer::builder(task()?, &device).agent(Td3::new).start(config)?;
    while trainer.steps() < 2000 {
        trainer.step()?;
    }
    let directory = tempfile::tempdir()?;
    let path = directory.path().join("td3.maxent");
    trainer.save(&path)?;

    let builder = Trainer::builder(task()?, &device).agent(Td3::new);
    println!("{:?}", builder.resume(Checkpoint::open(path)?)?.train()?);
    Ok(())
}
