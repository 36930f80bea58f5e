//! Times SAC updates with replay sampling, their bare matrix products, and single actions.
//!
//! `cargo bench --bench learner -- [SHAPE...] [DEVICE]` prints a JSON line for each shape.

mod support;

use std::{hint::black_box, thread, time::Instant};

use maxent::{
    ActionSpace, Backend, Observation, Rng, Trainer,
    nets::{Block, DenseStack},
};
use support::*;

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

/// Also those of `peers/sac_speed.py`.
const SHAPES: [Shape; 6] = [
    shape("small", [3, 1], &[64, 64], 100),
    shape("medium", [28, 4], &[256, 256], 256),
    shape("large", [28, 4], &[512, 512, 512], 2048),
    shape("odd", [17, 3], &[200, 117], 150),
    shape("batch-32", [28, 4], &[256, 256], 32),
    shape("batch-4096", [28, 4], &[256, 256], 4096),
];

fn main() -> Fallible<()> {
    let words: Vec<_> = std::env::args().skip(1).collect();
    let backend: Backend = words.iter().find_map(|word| word.parse().ok()).unwrap_or_default();
    let named = |shape: &Shape| words.iter().any(|word| word == shape.name);
    for shape in SHAPES.iter().filter(|shape| named(shape) || !SHAPES.iter().any(named)) {
        let started = Instant::now();
        let burst = if shape.batch > 1000 && backend != Backend::Wgpu { 2.0 } else { 50.0 };
        let task = noise_task(shape.observations, ActionSpace::unit_box(shape.actions))?;
        let config = bursts(&task, shape.hidden, shape.batch, burst);
        let mut trainer = warmed_up(Trainer::builder(task, &backend.device()?), config)?;
        trainer.step()?;
        trainer.metrics();
        let first_updates_s = started.elapsed().as_secs_f64();
        let updates = updates_per_second(&mut trainer);

        let policy = trainer.policy()?;
        let observation = Observation::plain(vec![0.5; shape.observations]);
        let act_us = 1e6 / rate(0.3, || drop(black_box(policy.act(&observation))));
        let result = serde_json::json!({
            "shape": shape.name,
            "device": backend.to_string(),
            "updates_per_s": updates,
            "products_per_s": (backend == Backend::Cpu).then(|| bare_products(&trainer, shape.batch)),
            "captured": trainer.is_captured(),
            "act_us": act_us,
            "first_updates_s": first_updates_s,
        });
        println!("{result}");
    }
    Ok(())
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
        let blueprint = network.downcast::<DenseStack>().expect("the built-in network").blueprint();
        let layers =
            || blueprint.placed().filter(|placed| matches!(placed.block, Block::Linear(_)));
        for (index, layer) in (0..blueprint.members).flat_map(|_| layers().enumerate()) {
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
