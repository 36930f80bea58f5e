//! Trains a neural learner on a finite MDP, and measures how far it is from the exact answer.

use std::{error::Error, sync::Arc};

use burn::tensor::activation::softmax;
use maxent::{
    Backend, Config, Task, Trainer,
    nets::{Head, download},
    tabular::{Mdp, MdpEnv, SolveConfig, solve},
};

const STAGES: u64 = 6;

/// The worst case over the reachable states.
#[derive(Debug)]
pub struct Gap {
    /// The error of an action value, as a share of the range of q*.
    pub q: f64,
    /// The total variation between the policy and π*.
    pub policy: f64,
}

/// `settings` is TOML; it gives at least the learner, the discount and the temperature.
pub fn compare(mdp: &Arc<Mdp>, settings: &str) -> Result<Gap, Box<dyn Error>> {
    let env = MdpEnv::new(mdp.clone(), 100);
    let task = Task::new("mdp", {
        let mdp = mdp.clone();
        move || MdpEnv::new(mdp.clone(), 100)
    })?;
    let mut config = Config::for_spec(task.spec());
    config.apply_toml(include_str!("settings.toml"))?;
    config.apply_toml(settings)?;
    let exact = solve(mdp, &SolveConfig::new(config.temperature.initial, config.gamma))?;

    let device = Backend::Cpu.device()?;
    let mut trainer = Trainer::new(task, config, &device)?;
    // Slippery moves make gradients noisy, and only ever smaller steps let the weights settle.
    for stage in 1..=STAGES {
        while trainer.steps() < trainer.config().steps * stage / STAGES {
            trainer.step()?;
        }
        trainer.set_learning_rate(trainer.config().lr / 2.5)?;
    }

    let states = mdp.reachable_states();
    let inputs: Vec<_> = states.iter().flat_map(|&state| env.observation(state).state).collect();
    let policy = trainer.policy()?;
    let Head::Categorical { temperature } = policy.head() else {
        unreachable!("an MDP is discrete")
    };
    let probabilities = download(softmax(policy.outputs(&inputs)?.mean_dim(0) / temperature, 2));
    let features = policy.scaling().features(&inputs, &device);
    let q = download(trainer.learner().critics().forward(features).mean_dim(0));

    let exact_q = || states.iter().flat_map(|&state| exact.q(state)).copied();
    let range = exact_q().fold(f64::MIN, f64::max) - exact_q().fold(f64::MAX, f64::min);
    let error = |(learned, exact): (&f32, f64)| (f64::from(*learned) - exact).abs();
    let variations = probabilities.chunks(mdp.actions()).zip(&states).map(|(learned, &state)| {
        0.5 * learned.iter().zip(exact.policy(state).iter().copied()).map(error).sum::<f64>()
    });
    Ok(Gap {
        q: q.iter().zip(exact_q()).map(error).fold(0.0, f64::max) / range,
        policy: variations.fold(0.0, f64::max),
    })
}
