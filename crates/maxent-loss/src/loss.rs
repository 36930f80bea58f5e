use burn::tensor::Tensor;

use crate::{categorical_soft_value, shape::assert_same_shape};

/// `½ Σ (q − target)²` over the critics (Haarnoja et al. 2018, eq. 5). The target is detached.
///
/// # Shapes
/// `q` is `[critics, batch]`; `target` and the result are `[batch]`.
pub fn critic_loss(q: Tensor<2>, target: Tensor<1>) -> Tensor<1> {
    assert_eq!([q.dims()[1]], target.dims(), "q and its target differ in batch size");
    let errors = q - target.without_autodiff().unsqueeze();
    errors.square().sum_dim(0).squeeze_dim(0) * 0.5
}

/// `α ln π − q` for reparameterised actions (Haarnoja et al. 2018, eq. 9). α is detached.
///
/// # Shapes
/// `q`, `log_prob` and the result are `[batch]`.
pub fn actor_loss(q: Tensor<1>, log_prob: Tensor<1>, alpha: Tensor<1>) -> Tensor<1> {
    assert_same_shape(&q, &log_prob);
    log_prob * alpha.without_autodiff() - q
}

/// `Σₐ π (α ln π − q)` for a categorical policy (Christodoulou 2019). `q` and α are detached.
///
/// # Shapes
/// `q` and `log_probs` are `[batch, actions]`; the result is `[batch]`.
pub fn discrete_actor_loss(q: Tensor<2>, log_probs: Tensor<2>, alpha: Tensor<1>) -> Tensor<1> {
    -categorical_soft_value(q.without_autodiff(), log_probs, alpha.without_autodiff())
}

/// `ln α · (entropy − target)`, which raises α while the entropy is below its target.
///
/// `entropy` is detached; for a drawn action it is `−ln π`.
///
/// # Shapes
/// `log_alpha` is `[1]`; `entropy` and the result are `[batch]`.
pub fn temperature_loss(log_alpha: Tensor<1>, entropy: Tensor<1>, target: f32) -> Tensor<1> {
    temperature_gradient(entropy, target) * log_alpha
}

/// The derivative of [`temperature_loss`] by `ln α`, which needs no backward pass.
pub fn temperature_gradient(entropy: Tensor<1>, target: f32) -> Tensor<1> {
    entropy.without_autodiff() - target
}
