use burn::tensor::{Tensor, activation::log_softmax};
use serde::{Deserialize, Serialize};

use crate::shape::assert_same_shape;

/// How the estimates of several critics become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CriticMix {
    /// The smallest, which counters overestimation (Fujimoto et al. 2018).
    Min,
    /// The mean, which does not shun the unknown and so suits sparse rewards.
    Mean,
}

impl CriticMix {
    /// Mixes `q` along its first axis, which is kept with length 1.
    pub fn apply<const D: usize>(self, q: Tensor<D>) -> Tensor<D> {
        match self {
            _ if q.dims()[0] == 1 => q,
            // Flex reduces along the first axis one element at a time.
            Self::Min if q.dims()[0] == 2 && !q.is_tracked() => {
                q.clone().narrow(0, 0, 1).min_pair(q.narrow(0, 1, 1))
            }
            Self::Min => q.min_dim(0),
            Self::Mean => q.mean_dim(0),
        }
    }
}

/// `q − α ln π`, whose mean over actions drawn from π is the soft state value.
///
/// # Shapes
/// `q`, `log_prob` and the result are `[batch]`.
pub fn soft_value(q: Tensor<1>, log_prob: Tensor<1>, alpha: Tensor<1>) -> Tensor<1> {
    assert_same_shape(&q, &log_prob);
    q - log_prob * alpha
}

/// `reward + discount · next_value`, detached from any graph.
///
/// `discount` is γⁿ for a return over n steps, and 0 after termination. A step that was only
/// truncated keeps its discount.
///
/// # Shapes
/// All are `[batch]`.
pub fn soft_target(reward: Tensor<1>, discount: Tensor<1>, next_value: Tensor<1>) -> Tensor<1> {
    assert_same_shape(&reward, &discount);
    assert_same_shape(&reward, &next_value);
    (reward + discount * next_value).without_autodiff()
}

/// `α ln Σₐ exp(q / α)`: the soft value of the best policy. α must be positive.
///
/// # Shapes
/// `q` is `[batch, actions]`; the result is `[batch]`.
pub fn soft_maximum(q: Tensor<2>, alpha: Tensor<1>) -> Tensor<1> {
    let (largest, scaled) = below_largest(q, alpha.clone());
    largest.squeeze_dim(1) + sum_over_actions(scaled.exp()).log() * alpha
}

/// `ln π` of the policy `π ∝ exp(q / α)`, which reaches the [`soft_maximum`].
///
/// # Shapes
/// `q` and the result are `[batch, actions]`.
pub fn soft_policy(q: Tensor<2>, alpha: Tensor<1>) -> Tensor<2> {
    log_softmax(below_largest(q, alpha).1, 1)
}

/// `−Σₐ π ln π`, from finite log-probabilities.
///
/// # Shapes
/// `log_probs` is `[batch, actions]`; the result is `[batch]`.
pub fn categorical_entropy(log_probs: Tensor<2>) -> Tensor<1> {
    -sum_over_actions(log_probs.clone().exp() * log_probs)
}

/// `Σₐ π (q − α ln π)`: the soft state value of a categorical policy.
///
/// # Shapes
/// `q` and `log_probs` are `[batch, actions]`; the result is `[batch]`.
pub fn categorical_soft_value(q: Tensor<2>, log_probs: Tensor<2>, alpha: Tensor<1>) -> Tensor<1> {
    assert_same_shape(&q, &log_probs);
    sum_over_actions(log_probs.clone().exp() * (q - log_probs * alpha.unsqueeze()))
}

/// Each row's largest value, and `(q − largest) / α`, whose exponential cannot overflow.
fn below_largest(q: Tensor<2>, alpha: Tensor<1>) -> (Tensor<2>, Tensor<2>) {
    let largest = q.clone().without_autodiff().max_dim(1);
    (largest.clone(), (q - largest) / alpha.unsqueeze())
}

fn sum_over_actions(values: Tensor<2>) -> Tensor<1> {
    values.sum_dim(1).squeeze_dim(1)
}
