//! Values and gradients that can be checked by hand.

use burn::tensor::{Device, Tensor, TensorData, Tolerance};
use maxent_loss::*;

fn tensor<const D: usize>(values: impl Into<TensorData>) -> Tensor<D> {
    Tensor::from_data(values, &Device::flex())
}

#[track_caller]
fn assert_close<const D: usize>(actual: Tensor<D>, expected: impl Into<TensorData>) {
    let expected = tensor::<D>(expected).into_data();
    actual.into_data().assert_approx_eq::<f32>(&expected, Tolerance::rel_abs(1e-6, 1e-6));
}

#[test]
fn truncation_bootstraps_and_termination_does_not() {
    let target = soft_target(tensor([1.0, 1.0]), tensor([0.9, 0.0]), tensor([10.0, 10.0]));
    assert_close(target, [10.0, 1.0]);
}

#[test]
fn errors_pair_each_sample_with_its_own_target() {
    assert_close(critic_loss(tensor([[1.0, 2.0]]), tensor([1.0, 2.0])), [0.0, 0.0]);
    assert_close(critic_loss(tensor([[1.0, 2.0], [3.0, 5.0]]), tensor([1.0, 2.0])), [2.0, 4.5]);
}

#[test]
#[should_panic(expected = "batch size")]
fn a_target_of_one_element_does_not_broadcast() {
    let _ = critic_loss(tensor([[1.0, 2.0]]), tensor([1.0]));
}

#[test]
fn the_soft_backup_is_exact_and_does_not_overflow() {
    let (q, alpha) = (tensor::<2>([[1.0, 2.0]]), tensor::<1>([0.5]));
    let log_probs = soft_policy(q.clone(), alpha.clone());
    assert_close(soft_maximum(q.clone(), alpha.clone()), [2.063464]);
    assert_close(log_probs.clone().exp(), [[0.119203, 0.880797]]);
    assert_close(categorical_soft_value(q, log_probs, alpha), [2.063464]);

    let (q, alpha) = (tensor::<2>([[1000.0, 1001.0]]), tensor::<1>([0.01]));
    assert_close(soft_maximum(q.clone(), alpha.clone()), [1001.0]);
    assert_close(categorical_entropy(soft_policy(q, alpha)), [0.0]);
}

#[test]
fn the_soft_policy_is_where_the_discrete_actor_loss_is_flat() {
    let logits = tensor::<2>([[2.0, 4.0]]).autodiff().require_grad();
    let log_probs = burn::tensor::activation::log_softmax(logits.clone(), 1);
    let loss = discrete_actor_loss(tensor([[1.0, 2.0]]), log_probs, tensor([0.5]));
    assert_close(logits.grad(&loss.backward()).unwrap(), [[0.0, 0.0]]);
}

#[test]
fn targets_and_temperatures_take_no_gradient() {
    let [q, target, alpha] = [3.0, 1.0, 0.5].map(|x| tensor::<1>([x]).autodiff().require_grad());
    let loss = critic_loss(q.clone().unsqueeze(), target.clone())
        + actor_loss(q.clone(), tensor([2.0]), alpha.clone());
    let gradients = loss.backward();
    assert_close(q.grad(&gradients).unwrap(), [1.0]);
    assert!(target.grad(&gradients).is_none() && alpha.grad(&gradients).is_none());
}

#[test]
fn too_little_entropy_raises_the_temperature() {
    let log_alpha = tensor::<1>([0.3]).autodiff().require_grad();
    let loss = temperature_loss(log_alpha.clone(), tensor([-3.0, -2.0]), -1.0).mean();
    assert_close(log_alpha.grad(&loss.backward()).unwrap(), [-1.5]);
}

#[test]
fn critics_mix_by_minimum_or_mean() {
    let q = tensor::<2>([[1.0, 6.0], [3.0, 2.0]]);
    assert_close(CriticMix::Min.apply(q.clone()), [[1.0, 2.0]]);
    assert_close(CriticMix::Mean.apply(q), [[2.0, 4.0]]);
}

/// Its atoms are −5, 0 and 5.
const THREE_ATOMS: ValueHead = ValueHead::Categorical(Support { atoms: 3 });

#[test]
fn a_projection_keeps_the_mean_within_the_support_and_the_mass_beyond_it() {
    let next = tensor([[0.2, 0.3, 0.5]; 3]);
    let values = THREE_ATOMS.back_up(&next, tensor([1.0, -2.0, 5.0]), tensor([0.5, 0.0, 1.0]));
    let target = THREE_ATOMS.project(next, values);
    assert_close(target.clone(), [[0.06, 0.53, 0.41], [0.4, 0.6, 0.0], [0.0, 0.2, 0.8]]);
    assert_close(THREE_ATOMS.mean(target), [[1.0 + 0.5 * 1.5], [-2.0], [4.0]]);
}

#[test]
fn the_least_of_distributions_is_the_whole_one_with_the_least_mean() {
    let (low, high) = ([0.5, 0.25, 0.25], [0.25, 0.25, 0.5]);
    let logits = tensor([[low, high], [high, [0.1, 0.8, 0.1]]]).log();
    assert_close(THREE_ATOMS.mix(CriticMix::Min, logits.clone()), [low, [0.1, 0.8, 0.1]]);
    let mean = [[0.375, 0.25, 0.375], [0.175, 0.525, 0.3]];
    assert_close(THREE_ATOMS.mix(CriticMix::Mean, logits), mean);
}

#[test]
fn the_loss_of_distributions_is_each_critics_cross_entropy() {
    let logits = tensor([[[0.5, 0.25, 0.25]], [[0.25, 0.25, 0.5]]]).log() + 7.0;
    let loss = THREE_ATOMS.loss(logits, tensor([[1.0, 0.0, 0.0]]));
    assert_close(loss, [3.0 * std::f32::consts::LN_2]);
}
