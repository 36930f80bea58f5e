//! Times SAC updates with replay sampling, their bare matrix products, and single actions.
//!
//! `cargo bench --bench learner -- [SHAPE...] [DEVICE]` prints a JSON line for each shape.

use std::{hint::black_box, thread, time::Instant};

use maxent::{
    Action, ActionSpace, Backend, Config, Env, EnvError, EnvSpec, Observation, Rng, Step, Task,
    Trainer, nets::DenseStack,
};

const SECONDS: f64 = 3.0;
const WARMUP_STEPS: u64 = 5000;

struct Shape {
    name: &'static str,
    observations: usize,
    actions: usize,
    hidden: &'static [usize],
    batch: usize,
}

const fn shape(
    name: &'static str,
    [observations, actions]: [usize; 2],
    hidden: &'static [usize],
    batch: usize,
) -> Shape {
    Shape { name, observations, actions, hidden, batch }
}

/// The first three are also those of `peers/sac_speed.py`.
const SHAPES: [Shape; 6] = [
    shape("small", [3, 1], &[64, 64], 100),
    shape("medium", [28, 4], &[256, 256], 256),
    shape("large", [28, 4], &[512, 512, 512], 2048),
    shape("odd", [17, 3], &[200, 117], 150),
    shape("batch-32", [28, 4], &[256, 256], 32),
    shape("batch-4096", [28, 4], &[256, 256], 4096),
];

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

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let words: Vec<_> = std::env::args().skip(1).collect();
    let backend: Backend = words.iter().find_map(|word| word.parse().ok()).unwrap_or_default();
    let named = |shape: &Shape| words.iter().any(|word| word == shape.name);
    for shape in SHAPES.iter().filter(|shape| named(shape) || !SHAPES.iter().any(named)) {
        let started = Instant::now();
        let burst = if shape.batch > 1000 { 2.0 } else { 50.0 };
        let mut trainer = warmed_up(shape, burst, backend)?;
        trainer.step()?;
        let first_updates_s = started.elapsed().as_secs_f64();
        let updates = burst * rate(SECONDS, || _ = trainer.step().expect("a step"));

        let policy = trainer.policy()?;
        let observation = Observation::plain(vec![0.5; shape.observations]);
        let act_us = 1e6 / rate(0.3, || drop(black_box(policy.act(&observation))));
        let result = serde_json::json!({
            "shape": shape.name,
            "device": backend.to_string(),
            "updates_per_s": updates,
            "products_per_s": (backend == Backend::Cpu).then(|| bare_products(&trainer, shape.batch)),
            "act_us": act_us,
            "first_updates_s": first_updates_s,
        });
        println!("{result}");
    }
    Ok(())
}

/// A trainer whose next step takes `burst` updates.
fn warmed_up(
    shape: &Shape,
    burst: f64,
    backend: Backend,
) -> Result<Trainer, Box<dyn std::error::Error>> {
    let actions = ActionSpace::unit_box(shape.actions);
    let spec =
        EnvSpec { state_dim: shape.observations, goal_dim: 0, actions, max_steps: Some(100) };
    let mut config = Config::for_spec(&spec);
    (config.hidden, config.batch, config.layer_norm) = (shape.hidden.into(), shape.batch, false);
    (config.warmup_steps, config.updates_per_step, config.eval.every) = (WARMUP_STEPS, burst, 0);
    let task = Task::new("noise", move || Noise(spec.clone(), Rng::new(0)))?;
    let mut trainer = Trainer::new(task, config, &backend.device()?)?;
    while trainer.steps() < WARMUP_STEPS {
        trainer.step()?;
    }
    Ok(trainer)
}

fn rate(seconds: f64, mut work: impl FnMut()) -> f64 {
    work();
    let (started, mut count) = (Instant::now(), 0.0);
    while started.elapsed().as_secs_f64() < seconds {
        work();
        count += 1.0;
    }
    count / started.elapsed().as_secs_f64()
}

/// How many updates a second the matrix products alone would allow, if every core ran whole
/// updates by itself and never waited for another.
fn bare_products(trainer: &Trainer, batch: usize) -> f64 {
    let learner = trainer.learner();
    let mut products = Vec::new();
    // The actor runs forwards twice and backwards once. The critics run forwards three times, and
    // backwards once for their weights and once for their input.
    for (network, forwards, input_passes) in
        [(learner.policy_network(), 2, 0), (learner.critics(), 3, 1)]
    {
        let layout = network.downcast::<DenseStack>().expect("the built-in network").layout();
        for (index, layer) in (0..layout.members).flat_map(|_| layout.layers().enumerate()) {
            let (inputs, outputs) = (layer.inputs, layer.outputs);
            let backwards = input_passes + usize::from(index > 0);
            products.extend(vec![([batch, inputs, outputs], [false, false]); forwards]);
            products.extend(vec![([batch, outputs, inputs], [false, true]); backwards]);
            products.push(([inputs, batch, outputs], [true, false]));
        }
    }
    let one_core = || {
        let sizes = products.iter().flat_map(|([m, k, n], _)| [m * k, k * n, m * n]);
        let largest = sizes.max().unwrap_or(0);
        let [left, right, mut product] = [0, 1, 2].map(|seed| Rng::new(seed).normals(largest));
        rate(SECONDS / 2.0, || {
            for &([m, k, n], [left_transposed, right_transposed]) in &products {
                let strides = |transposed: bool, rows: usize, columns: usize| {
                    if transposed { (rows as isize, 1) } else { (1, columns as isize) }
                };
                let (a, b) = (strides(left_transposed, m, k), strides(right_transposed, k, n));
                let (c, none) = (product.as_mut_ptr(), gemm::Parallelism::None);
                // SAFETY: each buffer holds the largest of these matrices.
                #[rustfmt::skip]
                unsafe {
                    gemm::gemm(m, n, k, c, 1, n as isize, false, left.as_ptr(), a.0, a.1,
                        right.as_ptr(), b.0, b.1, 0.0, 1.0, false, false, false, none)
                };
            }
        })
    };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| {
        let threads: Vec<_> = (0..cores).map(|_| scope.spawn(one_core)).collect();
        threads.into_iter().map(|thread| thread.join().expect("products do not panic")).sum()
    })
}
