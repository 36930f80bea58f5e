//! What an update is given, and what it gives back.

use burn::tensor::Tensor;

/// All that one update reads, randomness included. See [`Batch`](maxent_replay::Batch) for the meaning of the fields.
///
/// Inputs are scaled features. Noise is standard normal; SAC needs it, unless its action is one choice.
#[derive(Clone, Debug)]
pub struct TensorBatch {
    /// `[batch, features]`
    pub inputs: Tensor<2>,
    /// `[batch, action_dim]`, in policy units.
    pub actions: Tensor<2>,
    /// `[batch]`
    pub returns: Tensor<1>,
    /// `[batch, features]`
    pub next_inputs: Tensor<2>,
    /// `[batch]`
    pub discounts: Tensor<1>,
    /// `[batch]`: factors on the critics' losses.
    pub weights: Option<Tensor<1>>,
    /// `[batch, action_dim]`, for the actions at `inputs`.
    pub noise: Option<Tensor<2>>,
    /// `[batch, action_dim]`, for the actions at `next_inputs`.
    pub next_noise: Option<Tensor<2>>,
    /// `[2]`: the lowest and highest value that rewards alone allow. A [`Learner`](crate::Learner)
    /// fills it in if targets are clipped.
    pub value_range: Option<Tensor<1>>,
    /// `[1]`: the least that tuning may make of ln α. A [`Learner`](crate::Learner) fills it in from
    /// the config, and puts a fixed α here.
    pub log_alpha_floor: Option<Tensor<1>>,
    /// The states inside n-step returns, if n is above 1.
    pub passed: Option<PassedStates>,
}

/// The states that n-step returns pass through, each of which earns an entropy bonus.
#[derive(Clone, Debug)]
pub struct PassedStates {
    /// `[(n − 1) · batch, features]`
    pub inputs: Tensor<2>,
    /// `[n − 1, batch]`
    pub discounts: Tensor<2>,
    /// `[(n − 1) · batch, action_dim]`
    pub noise: Option<Tensor<2>>,
}

/// One update's batch, and what the config asks of that update.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Turn {
    /// The samples, with rewards in the units in which the critics learn.
    pub batch: TensorBatch,
    /// For every optimiser.
    pub learning_rate: f32,
    /// How far target networks move, if they move in this update.
    pub tau: Option<f32>,
    /// Whether the policy is to be stepped.
    pub steps_policy: bool,
}

/// What one update saw. The tensors stay on the device until you read them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Update {
    /// `[1]`
    pub critic_loss: Tensor<1>,
    /// `[1]`, if a policy was stepped.
    pub actor_loss: Option<Tensor<1>>,
    /// `[critics, batch]`: the values of the actions taken, before the update.
    pub q: Tensor<2>,
    /// `[batch]`: what they were moved towards.
    pub target: Tensor<1>,
    /// `[batch]`: the policy's entropy, or an estimate of it, if that was measured.
    pub entropy: Option<Tensor<1>>,
}

impl Update {
    /// `[batch]`: the mean absolute error of the critics.
    pub fn td_errors(&self) -> Tensor<1> {
        (self.q.clone() - self.target.clone().unsqueeze()).abs().mean_dim(0).squeeze_dim(0)
    }
}
