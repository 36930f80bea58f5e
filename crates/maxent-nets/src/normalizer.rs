use burn::tensor::{Device, Tensor};
use maxent_core::{EnvSpec, Episode};
use serde::{Deserialize, Serialize};

use crate::upload;

/// Keeps a constant input from being divided by zero, and a nearly constant one from blowing up.
const SMALLEST_DEVIATION: f64 = 0.01;
const CLIP: f32 = 5.0;

/// Turns raw inputs into a network's features: `clamp((x − mean) · scale, ±clip)`.
///
/// `x` is the state, the achieved goal, the desired goal and, optionally, desired − achieved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InputScaling {
    pub(crate) state_dim: usize,
    pub(crate) goal_dim: usize,
    pub(crate) mean: Vec<f32>,
    pub(crate) scale: Vec<f32>,
    pub(crate) clip: f32,
}

impl InputScaling {
    /// Passes inputs on unchanged, followed by desired − achieved if `goal_offset`.
    pub fn identity(spec: &EnvSpec, goal_offset: bool) -> Self {
        let width = spec.input_dim() + if goal_offset { spec.goal_dim } else { 0 };
        Self {
            state_dim: spec.state_dim,
            goal_dim: spec.goal_dim,
            mean: vec![0.0; width],
            scale: vec![1.0; width],
            clip: f32::MAX,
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
                *value = ((*value - mean) * scale).clamp(-self.clip, self.clip);
            }
        }
        features
    }

    /// [`apply`](Self::apply), as a `[rows, feature_dim]` tensor.
    pub fn features(&self, inputs: &[f32], device: &Device) -> Tensor<2> {
        upload(self.apply(inputs), [inputs.len() / self.input_dim(), self.feature_dim()], device)
    }

    #[inline]
    fn widen(&self, input: &[f32], row: &mut [f32]) {
        let (copied, offsets) = row.split_at_mut(input.len());
        copied.copy_from_slice(input);
        let (achieved, desired) = input[self.state_dim..].split_at(self.goal_dim);
        for ((offset, achieved), desired) in offsets.iter_mut().zip(achieved).zip(desired) {
            *offset = desired - achieved;
        }
    }
}

/// Learns an [`InputScaling`] from episodes: zero mean and unit deviation, clipped at ±5.
///
/// Achieved and desired goals share their statistics, since hindsight turns one into the other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Normalizer {
    count: f64,
    means: Vec<f64>,
    squared_deviations: Vec<f64>,
    scaling: InputScaling,
}

impl Normalizer {
    /// Its scaling is the [identity](InputScaling::identity) until it observes an episode.
    pub fn new(spec: &EnvSpec, goal_offset: bool) -> Self {
        let scaling = InputScaling::identity(spec, goal_offset);
        let zeros = vec![0.0; scaling.feature_dim()];
        Self { count: 0.0, means: zeros.clone(), squared_deviations: zeros, scaling }
    }

    /// The scaling for all that it has observed.
    pub fn scaling(&self) -> &InputScaling {
        &self.scaling
    }

    /// Adds an episode's observations to the statistics.
    pub fn observe(&mut self, episode: &Episode) {
        self.observe_from(episode, 0);
    }

    /// Adds those from observation `first` on, of an episode that has grown.
    pub fn observe_from(&mut self, episode: &Episode, first: usize) {
        let (mut input, mut row) = (Vec::new(), vec![0.0; self.means.len()]);
        for t in first..=episode.len() {
            input.clear();
            input.extend(episode.input(t));
            self.scaling.widen(&input, &mut row);
            self.count += 1.0;
            // Welford's update, which loses nothing when the mean is far larger than the spread.
            let moments = self.means.iter_mut().zip(&mut self.squared_deviations);
            for ((mean, squared), &value) in moments.zip(&row) {
                let surprise = f64::from(value) - *mean;
                *mean += surprise / self.count;
                *squared += surprise * (f64::from(value) - *mean);
            }
        }
        self.refresh_scaling();
    }

    fn refresh_scaling(&mut self) {
        let InputScaling { state_dim, goal_dim, .. } = self.scaling;
        for index in 0..self.means.len() {
            let partner = match index.checked_sub(state_dim) {
                Some(goal) if goal < goal_dim => index + goal_dim,
                Some(goal) if goal < 2 * goal_dim => index - goal_dim,
                _ => index,
            };
            let mean = 0.5 * (self.means[index] + self.means[partner]);
            let within = 0.5 * (self.squared_deviations[index] + self.squared_deviations[partner]);
            let between = (0.5 * (self.means[index] - self.means[partner])).powi(2);
            let deviation = (within / self.count + between).sqrt().max(SMALLEST_DEVIATION);
            self.scaling.mean[index] = mean as f32;
            self.scaling.scale[index] = deviation.recip() as f32;
        }
        self.scaling.clip = CLIP;
    }
}

#[cfg(test)]
mod tests {
    use maxent_core::{ActionSpace, Observation, Step};

    use super::*;

    #[test]
    fn inputs_are_standardised_and_goals_share_one_scale() {
        let actions = ActionSpace::unit_box(1);
        let spec = EnvSpec { state_dim: 2, goal_dim: 1, actions, max_steps: None };
        let mut episode =
            Episode::start(&Observation::with_goals([999.0, 1000.0], [0.0], [4.0]), 1);
        let observation = Observation::with_goals([1001.0, 1000.0], [0.0], [4.0]);
        episode.push(&[0.0], &Step { observation, ..Step::default() });
        let mut normalizer = Normalizer::new(&spec, true);
        assert_eq!(normalizer.scaling().apply(&[7.0, 8.0, 1.0, 4.0]), [7.0, 8.0, 1.0, 4.0, 3.0]);

        normalizer.observe(&episode);
        let features = normalizer.scaling().apply(&[1002.0, 1000.0, 0.0, 4.0, 0.0, 1e9, 4.0, 4.0]);
        assert_eq!(features, [2.0, 0.0, -1.0, 1.0, 0.0, -5.0, 5.0, 1.0, 1.0, -5.0]);
    }
}
