use burn::tensor::{
    IndexingUpdateOp, Tensor,
    activation::{log_softmax, softmax},
};
use serde::{Deserialize, Serialize};

use crate::{CriticMix, critic_loss};

/// How a critic's outputs stand for one value.
///
/// An *estimate* is what a critic believes, as [`width`](Self::width) numbers: the value itself, or
/// the probability of each atom. Estimates mix linearly, so a policy's is the mean of its actions'.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use maxent_loss::{Support, ValueHead};
///
/// let device = Device::default();
/// // The atoms are −5, 0 and 5. A certain 5, paid 1 and discounted by a half, becomes 3.5.
/// let head = ValueHead::Categorical(Support { atoms: 3 });
/// let next = Tensor::from_data([[0.0, 0.0, 1.0]], &device);
/// let [reward, discount] = [1.0, 0.5].map(|value| Tensor::from_data([value], &device));
/// let target = head.project(next.clone(), head.back_up(&next, reward, discount));
/// assert!((head.mean(target).into_scalar::<f32>() - 3.5).abs() < 1e-5);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ValueHead {
    /// One output, which is the value, trained by its squared error.
    Scalar,
    /// The logits of a distribution, trained by cross-entropy (Bellemare et al. 2017).
    Categorical(Support),
}

/// Evenly spaced values from −[`LIMIT`](Self::LIMIT) to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Support {
    /// How many; at least 2.
    pub atoms: usize,
}

impl Support {
    /// The largest value.
    pub const LIMIT: f32 = 5.0;

    /// From one atom to the next.
    pub fn spacing(self) -> f32 {
        2.0 * Self::LIMIT / (self.atoms - 1) as f32
    }

    /// The atoms, in increasing order.
    pub fn values(self) -> impl Iterator<Item = f32> {
        (0..self.atoms).map(move |atom| atom as f32 * self.spacing() - Self::LIMIT)
    }

    /// The atoms as a row. They are computed on the device, since a captured update cannot upload.
    fn row<const D: usize>(self, beside: &Tensor<D>) -> Tensor<D> {
        let ones = Tensor::<1>::ones([self.atoms], &beside.device().without_autodiff());
        ((ones.cumsum(0) - 1.0) * self.spacing() - Self::LIMIT).unsqueeze()
    }
}

impl ValueHead {
    /// The head with this many outputs for each value.
    pub fn of_width(width: usize) -> Self {
        if width > 1 { Self::Categorical(Support { atoms: width }) } else { Self::Scalar }
    }

    /// The outputs for each value.
    pub fn width(self) -> usize {
        match self {
            Self::Scalar => 1,
            Self::Categorical(support) => support.atoms,
        }
    }

    /// The value of each estimate: `[.., width]` becomes `[.., 1]`.
    pub fn mean<const D: usize>(self, estimates: Tensor<D>) -> Tensor<D> {
        match self {
            Self::Scalar => estimates,
            Self::Categorical(support) => (support.row(&estimates) * estimates).sum_dim(D - 1),
        }
    }

    /// The values that `[critics, batch, width]` outputs stand for: `[critics, batch, 1]`.
    pub fn expectation(self, outputs: Tensor<3>) -> Tensor<3> {
        self.mean(self.estimates(outputs))
    }

    /// One `[batch, width]` estimate from `[critics, batch, width]` outputs: the mean of the
    /// critics', or that of the critic whose value is the least.
    pub fn mix(self, mix: CriticMix, outputs: Tensor<3>) -> Tensor<2> {
        let estimates = self.estimates(outputs);
        if self == Self::Scalar || mix == CriticMix::Mean {
            return mix.apply(estimates).squeeze_dim(0);
        }
        let least = self.mean(estimates.clone()).argmin(0);
        estimates.gather(0, least.repeat_dim(2, self.width())).squeeze_dim(0)
    }

    /// `reward + discount · value`, for each value that the `next` estimates allow.
    ///
    /// # Shapes
    /// `next` and the result are `[batch, width]`; `reward` and `discount` are `[batch]`.
    pub fn back_up(self, next: &Tensor<2>, reward: Tensor<1>, discount: Tensor<1>) -> Tensor<2> {
        let values = match self {
            Self::Scalar => next.clone(),
            Self::Categorical(support) => support.row(next),
        };
        reward.unsqueeze_dim::<2>(1) + discount.unsqueeze_dim::<2>(1) * values
    }

    /// The target: the `next` estimates, moved to their [backed-up](Self::back_up) `values`.
    ///
    /// Each probability is shared between the two atoms around its value, so that the mean is kept.
    /// What lies beyond the support goes to its end.
    ///
    /// # Shapes
    /// All are `[batch, width]`.
    pub fn project(self, next: Tensor<2>, values: Tensor<2>) -> Tensor<2> {
        let Self::Categorical(support) = self else { return values };
        let last = support.atoms as i32 - 1;
        let places = ((values + Support::LIMIT) / support.spacing()).clamp(0, last);
        // Clamped again, since NaN may become any integer.
        let lower = places.clone().int().clamp(0, last - 1);
        let upwards = (places - lower.clone().float()) * next.clone();
        (next.zeros_like())
            .scatter(1, lower.clone(), next - upwards.clone(), IndexingUpdateOp::Add)
            .scatter(1, lower + 1, upwards, IndexingUpdateOp::Add)
    }

    /// Each sample's loss, summed over the critics. The target is detached.
    ///
    /// # Shapes
    /// `outputs` is `[critics, batch, width]`, `target` is `[batch, width]`, the result `[batch]`.
    pub fn loss(self, outputs: Tensor<3>, target: Tensor<2>) -> Tensor<1> {
        match self {
            Self::Scalar => critic_loss(outputs.squeeze_dim(2), target.squeeze_dim(1)),
            Self::Categorical(_) => {
                let terms = log_softmax(outputs, 2) * target.without_autodiff().unsqueeze();
                -terms.sum_dim(2).sum_dim(0).reshape([-1])
            }
        }
    }

    fn estimates(self, outputs: Tensor<3>) -> Tensor<3> {
        if self == Self::Scalar { outputs } else { softmax(outputs, 2) }
    }
}
