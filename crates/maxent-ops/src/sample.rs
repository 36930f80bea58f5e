use burn::tensor::Tensor;

/// The limits of a policy's log standard deviation.
pub const LOG_STD_RANGE: [f32; 2] = [-20.0, 2.0];

/// Actions drawn from a policy, with their log-probabilities.
#[derive(Clone, Debug)]
pub struct Sample {
    /// `[batch, actions]`, each in [−1, 1].
    pub action: Tensor<2>,
    /// `[batch]`
    pub log_prob: Tensor<1>,
}
