//! What the benchmarks share: a task that costs nothing, and a stopwatch.

use std::time::Instant;

use maxent::{
    Action, ActionSpace, Config, Env, EnvError, EnvSpec, Observation, Rng, Step, Task, Trainer,
    ops::Precision, train::TrainerBuilder,
};

pub type Fallible<T> = Result<T, Box<dyn std::error::Error>>;

pub const SECONDS: f64 = 3.0;

/// Gives random observations and rewards, at next to no cost.
struct Noise(EnvSpec, Rng);

impl Env for Noise {
    fn spec(&self) -> EnvSpec {
        self.0.clone()
    }

    fn reset(&mut self, seed: u64) -> Result<Observation, EnvError> {
        self.1 = Rng::new(seed);
        Ok(Observation::plain(self.1.normals(self.0.state_dim)))
    }

    fn step(&mut self, _: Action<'_>) -> Result<Step, EnvError> {
        let observation = Observation::plain(self.1.normals(self.0.state_dim));
        Ok(Step { observation, reward: self.1.normal(), ..Step::default() })
    }
}

pub fn noise_task(state_dim: usize, actions: ActionSpace) -> Fallible<Task> {
    let spec = EnvSpec { state_dim, goal_dim: 0, actions, max_steps: Some(100) };
    Ok(Task::new("noise", move || Noise(spec.clone(), Rng::new(0)))?)
}

/// The words after `cargo bench --`.
pub fn arguments() -> Vec<String> {
    std::env::args().skip(1).filter(|word| word != "--bench").collect()
}

/// Textbook SAC in [`bursts`].
pub fn textbook(task: &Task, hidden: &[usize], batch: usize, burst: f64) -> Config {
    let mut config = maxent::textbook_preset(task);
    (config.hidden, config.batch) = (hidden.into(), batch);
    bursts(config, burst)
}

/// A warm-up of 5,000 steps, and then `burst` updates in each step: in f32, or in bf16 if that is one
/// of the arguments.
pub fn bursts(mut config: Config, burst: f64) -> Config {
    let is_bf16 = arguments().iter().any(|word| word == "bf16");
    config.precision = if is_bf16 { Precision::Bf16 } else { Precision::F32 };
    (config.warmup_steps, config.updates_per_step, config.eval.every) = (5000, burst, 0);
    config
}

pub fn warmed_up(builder: TrainerBuilder, config: Config) -> Fallible<Trainer> {
    let mut trainer = builder.start(config)?;
    while trainer.steps() < trainer.config().warmup_steps {
        trainer.step()?;
    }
    Ok(trainer)
}

pub fn updates_per_second(trainer: &mut Trainer) -> f64 {
    // Reading the losses waits for a GPU.
    let steps = rate(SECONDS, || {
        trainer.step().expect("a step");
        trainer.metrics();
    });
    steps * trainer.config().updates_per_step
}

/// Calls a second, after one to warm up.
pub fn rate(seconds: f64, mut work: impl FnMut()) -> f64 {
    work();
    let (started, mut count) = (Instant::now(), 0.0);
    while started.elapsed().as_secs_f64() < seconds {
        work();
        count += 1.0;
    }
    count / started.elapsed().as_secs_f64()
}
