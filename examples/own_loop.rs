//! Only replay and the losses, in a loop of your own: soft Q-learning of a table from random play,
//! with Burn's own layer and optimiser. It needs no more than `maxent-replay` and `maxent-loss`.

use std::sync::Arc;

use burn::{
    nn::LinearConfig,
    optim::{AdamConfig, GradientsParams},
    prelude::*,
};
use maxent::{
    Action, Backend, Env, Rng,
    core::Episode,
    loss::{critic_loss, soft_maximum, soft_target},
    replay::{Replay, ReplayConfig, Uniform},
    tabular::{Mdp, MdpEnv, SolveConfig, solve},
};

const STATES: usize = 6;
const ACTIONS: usize = 3;
const BATCH: usize = 512;
const ALPHA: f64 = 0.5;
const GAMMA: f64 = 0.8;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (device, mut rng) = (Backend::Cpu.device()?, Rng::new(0));
    let mdp = Arc::new(Mdp::random(STATES, ACTIONS, 2, &mut rng)?);
    let mut env = MdpEnv::new(mdp.clone(), 20);

    let config = ReplayConfig { gamma: GAMMA, ..ReplayConfig::default() };
    let mut replay = Replay::new(config, &env.spec(), Box::new(Uniform::new()))?;
    for _ in 0..2000 {
        let mut episode = Episode::start(&env.reset(rng.seed())?, 1);
        loop {
            let action = rng.below(ACTIONS);
            let step = env.step(Action::Discrete(action))?;
            episode.push(&[action as f32], &step);
            if step.ends_episode() {
                break;
            }
        }
        replay.insert(episode)?;
    }

    let mut table = LinearConfig::new(STATES, ACTIONS).with_bias(false).init(&device).train();
    let mut optimiser = AdamConfig::new().init();
    let vector = |values: Vec<f32>| Tensor::<1>::from_data(&values[..], &device);
    for _ in 0..3000 {
        let batch = replay.sample(BATCH, None, &mut rng)?;
        let next_q = table.valid().forward(vector(batch.next_inputs).reshape([BATCH, STATES]));
        let next_value = soft_maximum(next_q, vector(vec![ALPHA as f32]));
        let target = soft_target(vector(batch.returns), vector(batch.discounts), next_value);
        let q = table.forward(vector(batch.inputs).reshape([BATCH, STATES]));
        let taken = q.gather(1, vector(batch.actions).int().reshape([BATCH, 1]));
        let loss = critic_loss(taken.reshape([1, BATCH]), target).mean();
        let gradients = GradientsParams::from_grads(loss.backward(), &table);
        table = optimiser.step(0.01, table, gradients);
    }

    let learned: Vec<f32> = table.weight.val().try_into_vec_as()?;
    println!("learned q(0, ·): {:.2?}", &learned[..ACTIONS]);
    println!("exact   q(0, ·): {:.2?}", solve(&mdp, &SolveConfig::new(ALPHA, GAMMA))?.q(0));
    Ok(())
}
