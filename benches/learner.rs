//! Times SAC updates with replay sampling, their bare matrix products, and single actions.
//!
//! `cargo bench --bench learner -- [SHAPE...] [DEVICE] [bf16]` prints a JSON line for each shape.

mod support;

use std::{hint::black_box, thread, time::Instant};

use maxent::{
    ActionSpace, Backend, Observation, Rng, Trainer,
    nets::{AnyNetwork, Block, DenseStack},
    ops::{Matrix, Precision},
};
use support::*;

struct Shape {
    name: &'static str,
    observations: usize,
    actions: usize,
    /// Empty for the default learner.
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

/// `peers/sac_speed.py` has those of textbook SAC too.
const SHAPES: [Shape; 8] = [
    shape("small", [3, 1], &[64, 64], 100),
    shape("medium", [28, 4], &[256, 256], 256),
    shape("large", [28, 4], &[512, 512, 512], 2048),
    shape("odd", [17, 3], &[200, 117], 150),
    shape("batch-32", [28, 4], &[256, 256], 32),
    shape("batch-4096", [28, 4], &[256, 256], 4096),
    shape("walker", [17, 6], &[], 0),
    shape("humanoid", [348, 17], &[], 0),
];

fn main() -> Fallible<()> {
    let words = arguments();
    let backend: Backend = words.iter().find_map(|word| word.parse().ok()).unwrap_or_default();
    let named = |shape: &Shape| words.iter().any(|word| word == shape.name);
    for shape in SHAPES.iter().filter(|shape| named(shape) || !SHAPES.iter().any(named)) {
        let started = Instant::now();
        let burst = if shape.batch > 1000 && backend != Backend::Wgpu { 2.0 } else { 50.0 };
        let task = noise_task(shape.observations, ActionSpace::unit_box(shape.actions))?;
        let config = match shape.hidden {
            [] => bursts(maxent::preset(&task), burst),
            hidden => textbook(&task, hidden, shape.batch, burst),
        };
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
            "products_per_s": (backend == Backend::Cpu).then(|| bare_products(&trainer)),
            "has_bf16": Precision::has_bf16(&backend.device()?),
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
fn bare_products(trainer: &Trainer) -> f64 {
    let (learner, config) = (trainer.learner(), trainer.config());
    let (policy, critics, batch) = (learner.policy_network(), learner.critics(), config.batch);
    let joint = if config.batch_norm { 2 * batch } else { batch };
    let mut products = Vec::new();
    for _ in 0..config.policy_every {
        products.extend(pass(&policy, [batch, batch], Wanted::Nothing));
        products.extend(pass(&critics, [joint, batch], Wanted::Nothing));
        products.extend(pass(&critics, [joint, batch], Wanted::Weights));
    }
    products.extend(pass(&policy, [batch, batch], Wanted::Weights));
    products.extend(pass(&critics, [batch, batch], Wanted::Input));

    let one_core = || {
        let sizes = products.iter().flat_map(|([m, k, n], _)| [m * k, k * n, m * n]);
        let largest = sizes.max().unwrap_or(0);
        let [left, right, mut product] = [0, 1, 2].map(|seed| Rng::new(seed).normals(largest));
        let rounds = rate(SECONDS / 2.0, || {
            for &([m, k, n], [left_turned, right_turned]) in &products {
                let right = view(&right, [k, n], right_turned);
                let product = &mut product[..m * n];
                view(&left, [m, k], left_turned).multiply(right, product, config.precision);
            }
        });
        rounds * config.policy_every as f64
    };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| {
        let threads: Vec<_> = (0..cores).map(|_| scope.spawn(one_core)).collect();
        threads.into_iter().map(|thread| thread.join().expect("products do not panic")).sum()
    })
}

/// The gradient that a pass is for.
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Nothing,
    Weights,
    Input,
}

/// The three sides of a product, and whether each factor is stored transposed.
type Product = ([usize; 3], [bool; 2]);

/// The products of a pass of `all` rows, of which `shown` go through the last layer.
fn pass(network: &AnyNetwork, [all, shown]: [usize; 2], wanted: Wanted) -> Vec<Product> {
    let blueprint = network.downcast::<DenseStack>().expect("the built-in network").blueprint();
    let layers = blueprint.placed().filter(|placed| matches!(placed.block, Block::Linear(_)));
    let (layers, mut products) = (Vec::from_iter(layers), Vec::new());
    for (index, layer) in layers.iter().enumerate() {
        let rows = if index + 1 == layers.len() { shown } else { all };
        products.push(([rows, layer.inputs, layer.outputs], [false, false]));
        if wanted == Wanted::Weights {
            products.push(([layer.inputs, rows, layer.outputs], [true, false]));
        }
        if wanted == Wanted::Input || (wanted == Wanted::Weights && index > 0) {
            products.push(([rows, layer.outputs, layer.inputs], [false, true]));
        }
    }
    products.repeat(blueprint.members)
}

fn view(values: &[f32], [rows, columns]: [usize; 2], is_turned: bool) -> Matrix<'_> {
    let values = &values[..rows * columns];
    if is_turned { Matrix::new(values, rows).transposed() } else { Matrix::new(values, columns) }
}
