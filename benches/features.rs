//! Times the discrete learners, a user's own modules and checkpoints.
//!
//! `cargo bench --bench features -- [own] [discrete] [parts] [save]` prints a JSON line for each.
//! All have 28 observations and batches of 256. `parts` is on the defaults, and the others have 256×256
//! networks.

mod support;

use burn::{
    nn::{Linear, LinearConfig},
    prelude::*,
    tensor::activation::relu,
};
use maxent::{ActionSpace, Backend, Checkpoint, Trainer, nets::Network, train::NetworkShape};
use serde_json::json;
use support::*;

const OBSERVATIONS: usize = 28;
const ACTIONS: usize = 4;
const WIDTH: usize = 256;
const BATCH: usize = 256;
const BURST: f64 = 20.0;
const SAVED_STEPS: u64 = 1_000_000;

#[derive(Module, Debug)]
struct Mlp {
    hidden: Vec<Linear>,
    output: Linear,
}

impl Mlp {
    fn new(shape: NetworkShape, device: &Device) -> Self {
        let linear = |inputs, outputs| LinearConfig::new(inputs, outputs).init(device);
        let hidden = vec![linear(shape.inputs, WIDTH), linear(WIDTH, WIDTH)];
        Self { hidden, output: linear(WIDTH, shape.outputs) }
    }
}

impl Network for Mlp {
    fn forward(&self, input: Tensor<2>) -> Tensor<3> {
        let hidden = self.hidden.iter().fold(input, |values, layer| relu(layer.forward(values)));
        self.output.forward(hidden).unsqueeze()
    }
}

fn main() -> Fallible<()> {
    let device = Backend::Cpu.device()?;
    let words = arguments();
    let wanted = |part: &str| words.is_empty() || words.iter().any(|word| word == part);
    if wanted("own") {
        println!("{}", json!({"own_modules_per_s": own_modules(&device)?}));
    }
    if wanted("discrete") {
        let soft_q = discrete("algo = 'soft-q'\ncritics = 1", &device)?;
        let sac = discrete("algo = 'sac'", &device)?;
        println!("{}", json!({"soft_q_per_s": soft_q, "discrete_sac_per_s": sac}));
    }
    if wanted("parts") {
        let shapes = [(1, 100), (10, 10), (50, 2), (1, 1000), (100, 10)];
        let rate = |(parts, choices)| {
            Ok((format!("{parts}x{choices}_per_s"), in_parts(parts, choices, &device)?.into()))
        };
        println!(
            "{}",
            json!(shapes.into_iter().map(rate).collect::<Fallible<serde_json::Map<_, _>>>()?)
        );
    }
    if wanted("save") {
        let [save_ms, resume_ms] = checkpoints(&device)?;
        println!("{}", json!({"save_ms": save_ms, "resume_ms": resume_ms}));
    }
    Ok(())
}

fn own_modules(device: &Device) -> Fallible<f64> {
    let task = noise_task(OBSERVATIONS, ActionSpace::unit_box(ACTIONS))?;
    let config = textbook(&task, &[], BATCH, BURST);
    let twins = |shape, device: &Device| vec![Mlp::new(shape, device), Mlp::new(shape, device)];
    let builder = Trainer::builder(task, device).policy(Mlp::new).critics(twins);
    Ok(updates_per_second(&mut warmed_up(builder, config)?))
}

fn discrete(changes: &str, device: &Device) -> Fallible<f64> {
    let task = noise_task(OBSERVATIONS, ActionSpace::Discrete(ACTIONS))?;
    let mut config = textbook(&task, &[WIDTH; 2], BATCH, BURST);
    config.n_step = 1;
    config.apply_toml(changes)?;
    Ok(updates_per_second(&mut warmed_up(Trainer::builder(task, device), config)?))
}

fn in_parts(parts: usize, choices: usize, device: &Device) -> Fallible<f64> {
    let task = noise_task(OBSERVATIONS, ActionSpace::MultiDiscrete(vec![choices; parts]))?;
    let config = bursts(maxent::preset(&task), 1.0);
    Ok(updates_per_second(&mut warmed_up(Trainer::builder(task, device), config)?))
}

fn checkpoints(device: &Device) -> Fallible<[f64; 2]> {
    let task = || noise_task(OBSERVATIONS, ActionSpace::unit_box(ACTIONS));
    let mut config = textbook(&task()?, &[WIDTH; 2], BATCH, BURST);
    (config.warmup_steps, config.steps) = (SAVED_STEPS, 2 * SAVED_STEPS);
    let mut trainer = warmed_up(Trainer::builder(task()?, device), config)?;
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("saved");
    let saves = rate(1.0, || trainer.save(&path).expect("room on the disk"));
    let resume =
        || -> Fallible<_> { Ok(Trainer::resume(task()?, Checkpoint::open(&path)?, device)?) };
    let resumes = rate(1.0, || drop(resume().expect("it was just saved")));
    Ok([1e3 / saves, 1e3 / resumes])
}
