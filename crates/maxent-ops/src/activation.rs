use burn::tensor::{Tensor, activation};
use serde::{Deserialize, Serialize};

/// A function of each number alone. This file is all that a new one needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Activation {
    /// `max(x, 0)`
    #[default]
    Relu,
    /// `tanh x`
    Tanh,
    /// `x` above 0, and `eˣ − 1` below.
    Elu,
}

impl Activation {
    /// Its definition.
    pub fn apply(self, values: Tensor<3>) -> Tensor<3> {
        match self {
            Self::Relu => activation::relu(values),
            Self::Tanh => values.clamp(-TANH_LIMIT, TANH_LIMIT).tanh(),
            // The exponential of a large value would turn its gradient into NaN.
            Self::Elu => {
                let positive = activation::relu(values.clone());
                (values - positive.clone()).exp() - 1.0 + positive
            }
        }
    }

    /// The ONNX operator that computes it.
    pub fn onnx_operator(self) -> &'static str {
        match self {
            Self::Relu => "Relu",
            Self::Tanh => "Tanh",
            Self::Elu => "Elu",
        }
    }
}

/// tanh is ±1 in f32 long before this limit, and some GPU drivers give NaN far beyond it.
pub const TANH_LIMIT: f32 = 20.0;
