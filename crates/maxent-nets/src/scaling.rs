use burn::tensor::{Device, Tensor};
use maxent_core::EnvSpec;
use serde::{Deserialize, Serialize};

use crate::upload;

/// How far beyond the clip values are still told apart, in deviations.
pub const LARGEST_EXCESS: f32 = 1e6;

/// Turns raw inputs into a network's features: `(x − mean) · scale`, of which what lies beyond
/// ±clip counts as `ln(1 + excess)`, or not at all.
///
/// `x` is the state, the achieved goal, the desired goal and, optionally, desired − achieved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InputScaling {
    pub(crate) state_dim: usize,
    pub(crate) goal_dim: usize,
    /// The state ends in so many numbers of a mask, which learners read and so are not scaled.
    #[serde(default)]
    pub(crate) mask_dim: usize,
    pub(crate) mean: Vec<f32>,
    pub(crate) scale: Vec<f32>,
    pub(crate) clip: f32,
    /// Whether the excess counts.
    #[serde(default)]
    pub(crate) compresses: bool,
}

impl InputScaling {
    /// Passes inputs on unchanged, followed by desired − achieved if `goal_offset`.
    pub fn identity(spec: &EnvSpec, goal_offset: bool) -> Self {
        let width = spec.input_dim() + if goal_offset { spec.goal_dim } else { 0 };
        Self {
            state_dim: spec.state_dim,
            goal_dim: spec.goal_dim,
            mask_dim: spec.actions.mask_dim(),
            mean: vec![0.0; width],
            scale: vec![1.0; width],
            clip: f32::MAX,
            compresses: false,
        }
    }

    /// The width of the features.
    pub fn feature_dim(&self) -> usize {
        self.mean.len()
    }

    pub(crate) fn input_dim(&self) -> usize {
        self.state_dim + 2 * self.goal_dim
    }

    pub(crate) fn fits(&self, spec: &EnvSpec) -> bool {
        (self.state_dim, self.goal_dim) == (spec.state_dim, spec.goal_dim)
            && [0, self.goal_dim].map(|extra| self.input_dim() + extra).contains(&self.mean.len())
            && self.scale.len() == self.mean.len()
            && self.mask_dim == spec.actions.mask_dim()
            && self.clip > 0.0
    }

    /// The features of whole rows of raw inputs, row by row.
    pub fn apply(&self, inputs: &[f32]) -> Vec<f32> {
        let (input_dim, feature_dim) = (self.input_dim(), self.feature_dim());
        let mut features = vec![0.0; inputs.len() / input_dim * feature_dim];
        for (row, input) in
            features.chunks_exact_mut(feature_dim).zip(inputs.chunks_exact(input_dim))
        {
            self.widen(input, row);
            for ((value, mean), scale) in row.iter_mut().zip(&self.mean).zip(&self.scale) {
                *value = (*value - mean) * scale;
            }
        }
        let largest_excess = if self.compresses { LARGEST_EXCESS } else { 0.0 };
        let is_far = |value: &f32| value.abs() > self.clip;
        // Without a short circuit the search runs in vectors.
        let has_far = |part: &[f32]| part.iter().fold(false, |any, value| any | is_far(value));
        for part in features.chunks_mut(32).filter(|part| has_far(part)) {
            for value in part.iter_mut().filter(|value| is_far(value)) {
                let excess = (value.abs() - self.clip).min(largest_excess);
                *value = (self.clip + excess.ln_1p()).copysign(*value);
            }
        }
        features
    }

    /// [`apply`](Self::apply), as a `[rows, feature_dim]` tensor.
    pub fn features(&self, inputs: &[f32], device: &Device) -> Tensor<2> {
        upload(self.apply(inputs), [inputs.len() / self.input_dim(), self.feature_dim()], device)
    }

    #[inline]
    pub(crate) fn widen(&self, input: &[f32], row: &mut [f32]) {
        let (copied, offsets) = row.split_at_mut(input.len());
        copied.copy_from_slice(input);
        let (achieved, desired) = input[self.state_dim..].split_at(self.goal_dim);
        for ((offset, achieved), desired) in offsets.iter_mut().zip(achieved).zip(desired) {
            *offset = desired - achieved;
        }
    }
}
