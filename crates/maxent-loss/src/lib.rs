//! The soft values, targets and losses of SAC, soft Q-learning and DDPG, as pure functions of Burn
//! tensors. They know no network, optimiser or buffer.
//!
//! Losses are returned for each sample, as `Tensor<1>`, so that they can be weighted and so that a
//! `[batch, 1]` tensor cannot broadcast by accident. The temperature `alpha` is a tensor of one
//! element. Functions panic if batch sizes disagree.
//!
//! ```
//! use burn::tensor::{Device, Tensor};
//! use maxent_loss::{critic_loss, soft_target, soft_value};
//!
//! let device = Device::default();
//! let vector = |value: f32| Tensor::<1>::from_data([value], &device);
//! let next_value = soft_value(vector(9.0), vector(-2.0), vector(0.5));
//! let target = soft_target(vector(1.0), vector(0.9), next_value);
//! let loss = critic_loss(Tensor::from_data([[10.0], [8.0]], &device), target);
//! assert!((loss.into_scalar::<f32>() - 2.0).abs() < 1e-5);
//! ```

mod head;
mod loss;
mod shape;
mod value;

pub use head::{Support, ValueHead};
pub use loss::{
    actor_loss, critic_loss, discrete_actor_loss, temperature_gradient, temperature_loss,
};
pub use value::{
    CriticMix, categorical_entropy, categorical_soft_value, soft_maximum, soft_policy, soft_target,
    soft_value,
};
