//! The few tensor operations in which small networks spend their time, each fused into one.
//!
//! Every operation has a definition in plain Burn operations, in [`portable`], which runs on any
//! device. The functions at the top of this crate switch to tuned kernels on two of Burn's backends:
//!
//! - On flex they use vector instructions and several cores. How they split their work depends on
//!   shapes alone, so results are the same on any number of cores.
//! - On WGPU, with the `wgpu` feature, they are CubeCL kernels that need few launches.

mod activation;
mod adam;
mod blueprint;
#[cfg(feature = "flex")]
mod cpu;
mod descent;
#[cfg(feature = "wgpu")]
mod gpu;
#[cfg(any(feature = "flex", feature = "wgpu"))]
mod graph;
mod layer_pool;
#[cfg_attr(not(any(feature = "flex", feature = "wgpu")), expect(dead_code))]
mod layers;
mod layout;
mod pass;
pub mod portable;
mod precision;
mod sample;

use burn::tensor::{Device, Tensor};
use maxent_loss::{CriticMix, Support, ValueHead};

pub use activation::Activation;
pub use adam::{Adam, Polyak};
pub use blueprint::{Block, Blueprint, Initial, Linear, NORM_EPSILON, Part, Placed};
/// For benchmarks, which time the bare products.
#[cfg(feature = "flex")]
#[doc(hidden)]
pub use cpu::matrix::Matrix;
#[cfg(feature = "flex")]
pub use cpu::pool::limit_threads;
pub use descent::{Descent, Stack};
pub use layer_pool::LayerPool;
pub use layout::StackLayout;
pub use pass::{Pass, Statistics};
pub use precision::Precision;
pub use sample::{LOG_STD_RANGE, Sample};

/// Runs the networks that `blueprint` describes on one input.
///
/// # Shapes
/// - `weights`: `[blueprint.weight_count()]`
/// - `input`: `[batch, blueprint.inputs]`
///
/// # Panics
/// If the shapes are not these.
pub fn dense_stack(
    blueprint: &Blueprint,
    weights: Tensor<1>,
    input: Tensor<2>,
    statistics: Statistics,
) -> Pass {
    let [batch, inputs] = input.dims();
    Stack { blueprint, weights: &weights }.assert_takes(inputs);
    match &statistics {
        Statistics::Given(given) => {
            let count = blueprint.members * blueprint.statistics_per_member();
            assert_eq!(given.dims(), [count], "the statistics do not fit the blueprint");
        }
        Statistics::OfBatch { shown } => assert!(*shown <= batch, "the batch has fewer rows"),
    }
    #[cfg(any(feature = "flex", feature = "wgpu"))]
    if let Some(layers) = layers::Layers::of(blueprint) {
        #[cfg(feature = "flex")]
        if cpu::accepts(&weights) && cpu::accepts(&input) {
            return cpu::dense_stack(layers, weights, input, statistics);
        }
        #[cfg(feature = "wgpu")]
        if gpu::accepts(&weights) && gpu::accepts(&input) && gpu::fits(&layers, batch) {
            return gpu::dense_stack(layers, weights, input, statistics);
        }
    }
    portable::dense_stack(blueprint, weights, input, statistics)
}

/// A network's `[members, rows, outputs]` output, from its flat parameters and some rows of input.
pub type RowPass<'a> = &'a (dyn Fn(&[Tensor<1>], Tensor<2>) -> Tensor<3> + Sync);

/// Runs `pass` on `input`. On flex, a large one is cut into blocks of rows that go forwards and back
/// on rayon's threads, side by side. The blocks depend on shapes alone.
///
/// `pass` must treat each row by itself. Gradients reach `parameters` and `input`.
pub fn in_row_blocks(parameters: Vec<Tensor<1>>, input: Tensor<2>, pass: RowPass<'_>) -> Tensor<3> {
    #[cfg(feature = "flex")]
    if has_row_blocks(&parameters, input.dims()[0]) && cpu::accepts(&input) {
        return cpu::row_blocks::run(parameters, input, pass);
    }
    pass(&parameters, input)
}

/// Whether [`in_row_blocks`] would cut a pass of this many rows.
pub fn has_row_blocks(parameters: &[Tensor<1>], rows: usize) -> bool {
    cfg_select! {
        feature = "flex" => cpu::row_blocks::pays(parameters, rows),
        _ => {
            let _ = (parameters, rows);
            false
        }
    }
}

/// Scales the weights into each output of the blueprint's [unit matrices](Blueprint::unit_matrices)
/// to a length of 1. `weights` may not be on an autodiff device.
///
/// # Panics
/// If the weights do not fit the blueprint.
pub fn constrain(blueprint: &Blueprint, weights: &mut Tensor<1>) {
    Stack { blueprint, weights }.assert_fits();
    if blueprint.unit_matrices().next().is_none() {
        return;
    }
    #[cfg(feature = "flex")]
    if cpu::accepts(weights) {
        return cpu::constrain(blueprint, weights);
    }
    #[cfg(feature = "wgpu")]
    if gpu::accepts(weights) {
        return gpu::constrain(blueprint, weights);
    }
    portable::constrain(blueprint, weights);
}

/// Draws `tanh(mean + std · noise)`, with its log-probability (Haarnoja et al. 2018, eq. 21).
///
/// The correction for the tanh is computed in log space, so it stays exact where the tanh
/// saturates. Gradients reach `head` only.
///
/// # Shapes
/// - `head`: `[batch, 2 · actions]`, the means and then the log standard deviations, which are
///   clamped to [`LOG_STD_RANGE`]
/// - `noise`: `[batch, actions]`, standard normal
///
/// # Panics
/// If the shapes are not these.
pub fn squashed_gaussian(head: Tensor<2>, noise: Tensor<2>) -> Sample {
    let [batch, actions] = noise.dims();
    assert_eq!(head.dims(), [batch, 2 * actions], "the head does not fit the noise");
    #[cfg(feature = "flex")]
    if cpu::accepts(&head) && cpu::accepts(&noise) {
        return cpu::squashed_gaussian(head, noise);
    }
    #[cfg(feature = "wgpu")]
    if gpu::accepts(&head) && gpu::accepts(&noise) {
        return gpu::squashed_gaussian(head, noise);
    }
    portable::squashed_gaussian(head, noise)
}

/// The columns of `left`, and then those of `right`.
///
/// # Panics
/// If they differ in their number of rows.
pub fn join_columns(left: Tensor<2>, right: Tensor<2>) -> Tensor<2> {
    assert_eq!(left.dims()[0], right.dims()[0], "the parts differ in their number of rows");
    #[cfg(feature = "flex")]
    if cpu::accepts(&left) && cpu::accepts(&right) {
        return cpu::join_columns(left, right);
    }
    #[cfg(feature = "wgpu")]
    if gpu::accepts(&left) && gpu::accepts(&right) {
        return gpu::join_columns(left, right);
    }
    portable::join_columns(left, right)
}

/// The batch's mean of [`maxent_loss::critic_loss`] times `weights`. Gradients reach `q` only.
///
/// # Shapes
/// `q` is `[critics, batch, 1]`; `target` and `weights` are `[batch]`; the result is `[1]`.
///
/// # Panics
/// If the shapes are not these.
pub fn mean_critic_loss(q: Tensor<3>, target: Tensor<1>, weights: Option<Tensor<1>>) -> Tensor<1> {
    for samples in weights.iter().chain([&target]) {
        assert_one_value_for_each(&q, samples);
    }
    #[cfg(feature = "flex")]
    if cpu::accepts(&q) {
        return cpu::mean_critic_loss(q, target, weights);
    }
    #[cfg(feature = "wgpu")]
    if gpu::accepts(&q) {
        return gpu::mean_critic_loss(q, target, weights);
    }
    portable::mean_critic_loss(q, target, weights)
}

/// The batch's mean of [`ValueHead::loss`] times `weights`. Gradients reach `outputs` only.
///
/// # Shapes
/// `outputs` is `[critics, batch, width]`, `target` is `[batch, width]` and `weights` is `[batch]`.
///
/// # Panics
/// If the shapes are not these.
pub fn mean_value_loss(
    head: ValueHead,
    outputs: Tensor<3>,
    target: Tensor<2>,
    weights: Option<Tensor<1>>,
) -> Tensor<1> {
    assert_eq!(outputs.dims()[1..], target.dims(), "the outputs do not fit their target");
    match support_of(head, &outputs) {
        None => mean_critic_loss(outputs, target.squeeze_dim(1), weights),
        #[cfg(feature = "flex")]
        Some(_) if cpu::accepts(&outputs) => cpu::categorical::mean_loss(outputs, target, weights),
        #[cfg(feature = "wgpu")]
        Some(support) if gpu::accepts(&outputs) => {
            gpu::categorical::mean_loss(support, outputs, target, weights)
        }
        Some(_) => portable::mean_value_loss(head, outputs, target, weights),
    }
}

/// [`ValueHead::expectation`]
pub fn expectation(head: ValueHead, outputs: Tensor<3>) -> Tensor<3> {
    match support_of(head, &outputs) {
        #[cfg(feature = "flex")]
        Some(support) if cpu::accepts(&outputs) => cpu::categorical::expectation(support, outputs),
        #[cfg(feature = "wgpu")]
        Some(support) if gpu::accepts(&outputs) => gpu::categorical::expectation(support, outputs),
        Some(_) | None => head.expectation(outputs),
    }
}

/// [`ValueHead::mix`], outside any graph.
pub fn mix_estimates(head: ValueHead, mix: CriticMix, outputs: Tensor<3>) -> Tensor<2> {
    match support_of(head, &outputs) {
        #[cfg(feature = "flex")]
        Some(support) if cpu::accepts(&outputs) => cpu::categorical::mix(support, mix, outputs),
        #[cfg(feature = "wgpu")]
        Some(support) if gpu::accepts(&outputs) => gpu::categorical::mix(support, mix, outputs),
        Some(_) | None => head.mix(mix, outputs.without_autodiff()),
    }
}

/// [`ValueHead::project`], outside any graph.
///
/// # Panics
/// If the two differ in shape.
pub fn project(head: ValueHead, next: Tensor<2>, values: Tensor<2>) -> Tensor<2> {
    assert_eq!(next.dims(), values.dims(), "the values do not fit the estimates");
    match support_of(head, &next) {
        #[cfg(feature = "flex")]
        Some(support) if cpu::accepts(&next) => cpu::categorical::project(support, next, values),
        #[cfg(feature = "wgpu")]
        Some(support) if gpu::accepts(&next) => gpu::categorical::project(support, next, values),
        Some(_) | None => head.project(next.without_autodiff(), values.without_autodiff()),
    }
}

#[track_caller]
fn support_of<const D: usize>(head: ValueHead, rows: &Tensor<D>) -> Option<Support> {
    let ValueHead::Categorical(support) = head else { return None };
    assert_eq!(rows.dims()[D - 1], support.atoms, "the rows do not fit the head");
    Some(support)
}

/// The batch's mean of [`maxent_loss::actor_loss`], for the critics' mixed values.
///
/// # Shapes
/// `q` is `[critics, batch, 1]` and `log_prob` is `[batch]`; `alpha` and the result are `[1]`.
///
/// # Panics
/// If the shapes are not these.
pub fn mean_actor_loss(
    q: Tensor<3>,
    mix: CriticMix,
    log_prob: Tensor<1>,
    alpha: Tensor<1>,
) -> Tensor<1> {
    assert_one_value_for_each(&q, &log_prob);
    #[cfg(feature = "flex")]
    if cpu::accepts(&q) {
        return cpu::mean_actor_loss(q, mix, log_prob, alpha);
    }
    #[cfg(feature = "wgpu")]
    if gpu::accepts(&q) {
        return gpu::mean_actor_loss(q, mix, log_prob, alpha);
    }
    portable::mean_actor_loss(q, mix, log_prob, alpha)
}

/// The [`mean_critic_loss`] of `critics` at `input` with its gradient, found without building a graph,
/// which is much of the time of a small update. It sees their `[critics, batch]` values.
///
/// `None` unless they are scalar, on flex, and have kernels and no batch norm.
///
/// # Panics
/// Unless `target` is `[batch, outputs]` and `weights` is `[batch]`, or if `input` does not fit.
pub fn critic_descent(
    critics: Stack<'_>,
    input: &Tensor<2>,
    target: &Tensor<2>,
    weights: Option<&Tensor<1>>,
) -> Option<Descent<2>> {
    let [batch, inputs] = input.dims();
    critics.assert_takes(inputs);
    assert_eq!(target.dims(), [batch, critics.blueprint.outputs()], "the target does not fit");
    assert!(weights.is_none_or(|weights| weights.dims() == [batch]), "the weights do not fit");
    cfg_select! {
        feature = "flex" => cpu::planned::critic_descent(critics, input, target, weights),
        _ => None,
    }
}

/// Like [`critic_descent`], for the [`mean_actor_loss`] of the actions that `actor` draws at `input`
/// as a [`squashed_gaussian`]. It sees their `[batch]` log-probabilities.
///
/// # Panics
/// If the networks, `input` and `noise` do not fit each other.
#[cfg_attr(not(feature = "flex"), expect(unused_variables))]
pub fn actor_descent(
    [actor, critics]: [Stack<'_>; 2],
    mix: CriticMix,
    [input, noise]: [&Tensor<2>; 2],
    alpha: &Tensor<1>,
) -> Option<Descent<1>> {
    let ([batch, inputs], [rows, actions]) = (input.dims(), noise.dims());
    actor.assert_takes(inputs);
    critics.assert_takes(inputs + actions);
    let head = [actor.blueprint.members, batch, actor.blueprint.outputs()];
    assert_eq!(head, [1, rows, 2 * actions], "the actor does not fit the noise");
    cfg_select! {
        feature = "flex" => cpu::planned::actor_descent([actor, critics], mix, [input, noise], alpha),
        _ => None,
    }
}

#[track_caller]
fn assert_one_value_for_each(q: &Tensor<3>, samples: &Tensor<1>) {
    assert_eq!(q.dims()[1..], [samples.dims()[0], 1], "q does not have one value for each sample");
}

/// Takes one Adam step on flat `weights`, then moves a target copy towards them.
///
/// All tensors have one length, and none may be on an autodiff device.
///
/// # Panics
/// If the lengths differ.
pub fn adam_step(
    adam: &mut Adam,
    weights: &mut Tensor<1>,
    gradient: Tensor<1>,
    learning_rate: f32,
    polyak: Option<Polyak<'_>>,
) {
    let target = polyak.as_ref().map_or(&*weights, |polyak| &*polyak.target);
    for tensor in [&gradient, &adam.mean, &adam.square, target] {
        assert_eq!(tensor.dims(), weights.dims(), "a tensor does not fit the weights");
    }
    #[cfg(feature = "flex")]
    if cpu::accepts(weights) {
        return cpu::adam_step(adam, weights, gradient, learning_rate, polyak);
    }
    #[cfg(feature = "wgpu")]
    if gpu::accepts(weights) {
        return gpu::adam_step(adam, weights, gradient, learning_rate, polyak);
    }
    portable::adam_step(adam, weights, gradient, learning_rate, polyak);
}

/// Names the memory that holds `tensor`, to see whether later operations write in place.
/// `None` unless it is on WGPU.
#[cfg_attr(not(feature = "wgpu"), expect(unused_variables))]
pub fn memory_id(tensor: &Tensor<1>) -> Option<usize> {
    #[cfg(feature = "wgpu")]
    if gpu::accepts(tensor) {
        return Some(gpu::memory_id(tensor));
    }
    None
}

/// The CPU's device, if `device` is a GPU and this build has the kernels for both.
pub fn cpu_beside(device: &Device) -> Option<Device> {
    cfg_select! {
        all(feature = "flex", feature = "wgpu") => {
            gpu::is_wgpu(&device.clone().without_autodiff()).then(Device::flex)
        }
        _ => {
            let _ = device;
            None
        }
    }
}
