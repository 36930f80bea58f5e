use burn::tensor::Tensor;

/// The state of Adam for one flat tensor, with PyTorch's defaults: β = (0.9, 0.999), ε = 1e-8.
#[derive(Clone, Debug)]
pub struct Adam {
    /// The running mean of the gradient.
    pub mean: Tensor<1>,
    /// The running mean of its square.
    pub square: Tensor<1>,
    /// The bias corrections `[1 − β₁ᵗ, 1 − β₂ᵗ]`. They stand in for the step count, and live on
    /// the device so that a step needs nothing from the host.
    pub corrections: Tensor<1>,
}

impl Adam {
    /// `1 − β` for the mean and the square.
    pub(crate) const RATES: [f32; 2] = [0.1, 0.001];
    pub(crate) const EPSILON: f32 = 1e-8;

    /// The state before the first step on `weights`.
    pub fn new(weights: &Tensor<1>) -> Self {
        Self {
            mean: weights.zeros_like(),
            square: weights.zeros_like(),
            corrections: Tensor::zeros([2], &weights.device()),
        }
    }
}

/// A target copy of some weights, and how far it moves towards them in one step.
#[derive(Debug)]
pub struct Polyak<'a> {
    /// The copy.
    pub target: &'a mut Tensor<1>,
    /// The share of the way that it moves.
    pub tau: f32,
}

impl Polyak<'_> {
    /// `target ← target + τ (weights − target)`
    pub fn follow(self, weights: Tensor<1>) {
        self.target.inplace(|target| target.clone() + (weights - target) * self.tau);
    }
}
