use maxent_core::{EnvSpec, Episode, NARROWEST_GOAL};
use serde::{Deserialize, Serialize};

use crate::{
    InputScaling,
    column::{Column, Moments},
};

const CLIP: f32 = 5.0;
/// The floor of a [clipping](Normalizer::clipping) normalizer.
const FIXED_FLOOR: f64 = 0.01;
/// A deviation below this share of the mean is little more than the rounding of an f32.
const ROUNDING: f64 = 1e-5;
/// Beside goals, a deviation below this share of the widest and below [`FIXED_FLOOR`] is noise.
const TREMBLE: f64 = 0.1;
/// So many inputs that flicker all the time are halved.
const FEW_FLICKERING: f64 = 6.0;

/// Learns an [`InputScaling`] from episodes: zero mean and unit deviation, whatever each input's
/// unit. Rare wild readings are left out of both, and values beyond ±5 are compressed.
///
/// Achieved and desired goals share their statistics, since hindsight turns one into the other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Saved")]
pub struct Normalizer {
    /// Empty until it observes an episode.
    columns: Vec<Column>,
    scaling: InputScaling,
}

/// Format 1 had the three totals in place of the columns.
#[derive(Deserialize)]
struct Saved {
    columns: Option<Vec<Column>>,
    #[serde(default)]
    count: f64,
    #[serde(default)]
    means: Vec<f64>,
    #[serde(default)]
    squared_deviations: Vec<f64>,
    scaling: InputScaling,
}

impl From<Saved> for Normalizer {
    fn from(Saved { columns, count, means, squared_deviations, scaling }: Saved) -> Self {
        let totals = means.into_iter().zip(squared_deviations).filter(|_| count > 0.0);
        let migrated = totals.map(|(mean, squared)| Column::of_totals(count, mean, squared));
        Self { columns: columns.unwrap_or_else(|| migrated.collect()), scaling }
    }
}

impl Normalizer {
    /// Its scaling is the [identity](InputScaling::identity) until it observes an episode.
    pub fn new(spec: &EnvSpec, goal_offset: bool) -> Self {
        let scaling =
            InputScaling { compresses: true, ..InputScaling::identity(spec, goal_offset) };
        Self { columns: Vec::new(), scaling }
    }

    /// The MEP paper's: every reading counts, no deviation is below 0.01, and values are clipped.
    pub fn clipping(spec: &EnvSpec, goal_offset: bool) -> Self {
        Self { columns: Vec::new(), scaling: InputScaling::identity(spec, goal_offset) }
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
        let (width, mut input) = (self.scaling.feature_dim(), Vec::new());
        let mut rows = vec![0.0; (episode.len() + 1).saturating_sub(first) * width];
        for (row, t) in rows.chunks_mut(width).zip(first..) {
            input.clear();
            input.extend(episode.input(t));
            self.scaling.widen(&input, row);
        }
        if self.columns.is_empty() && !rows.is_empty() {
            let median = |column: usize| {
                let mut readings: Vec<_> = rows[column..].iter().step_by(width).copied().collect();
                let middle = readings.len() / 2;
                f64::from(*readings.select_nth_unstable_by(middle, f32::total_cmp).1)
            };
            self.columns = (0..width).map(|column| Column::around(median(column))).collect();
        }
        for row in rows.chunks(width) {
            self.columns.iter_mut().zip(row).for_each(|(column, reading)| column.observe(*reading));
        }
        if !rows.is_empty() {
            self.refresh_scaling();
        }
    }

    fn refresh_scaling(&mut self) {
        let InputScaling { state_dim, compresses: robust, .. } = self.scaling;
        let goals = self.goal_moments();
        let widest_goal = goals.iter().map(|of| of.variance.sqrt()).fold(0.0, f64::max);
        // Goals give a size to go by. An object that mostly lies still trembles far below it, and
        // its rare moves are not wild.
        let tremble = (TREMBLE * widest_goal).min(FIXED_FLOOR);
        let moments =
            self.moments(&self.columns[..state_dim], widest_goal).into_iter().chain(goals);
        let weights = self.weights();
        for (index, Moments { mean, variance }) in moments.enumerate() {
            // Magnified, a narrow one would tell hindsight's goals from the task's.
            let goal_floor = if index < state_dim { 0.0 } else { NARROWEST_GOAL * widest_goal };
            let least = goal_floor.max(tremble).max(ROUNDING * mean.abs());
            let floor = if robust { least } else { FIXED_FLOOR };
            let scale = (variance.sqrt().max(floor).recip() * weights[index]) as f32;
            self.scaling.mean[index] = mean as f32;
            // The network has learned nothing about an input that has never changed.
            let is_unknown = !scale.is_finite() || (robust && variance + goal_floor == 0.0);
            self.scaling.scale[index] = if is_unknown { 0.0 } else { scale };
        }
        let mask = state_dim - self.scaling.mask_dim..state_dim;
        self.scaling.mean[mask.clone()].fill(0.0);
        self.scaling.scale[mask].fill(1.0);
        self.scaling.clip = CLIP;
    }

    /// Readings within `plausible` of the usual never count as wild.
    fn moments(&self, columns: &[Column], plausible: f64) -> Vec<Moments> {
        let robust = self.scaling.compresses;
        let of = |column: &Column| {
            if robust { column.robust_moments(plausible) } else { column.moments() }
        };
        columns.iter().map(of).collect()
    }

    /// Of all inputs after the state, with the achieved and the desired goal pooled.
    fn goal_moments(&self) -> Vec<Moments> {
        let mut goals = self.moments(&self.columns[self.scaling.state_dim..], 0.0);
        let (achieved, desired) = goals.split_at_mut(self.scaling.goal_dim);
        for (achieved, desired) in achieved.iter_mut().zip(desired) {
            let between = (0.5 * (achieved.mean - desired.mean)).powi(2);
            let variance = 0.5 * (achieved.variance + desired.variance) + between;
            *achieved = Moments { mean: 0.5 * (achieved.mean + desired.mean), variance };
            *desired = *achieved;
        }
        goals
    }

    /// An input that mostly rests is scaled by its size when it does not, since by its deviation it
    /// would drown the others. Where many also flicker, as contact forces do, they give each step a
    /// mark by which critics learn it by heart, so they are turned down further.
    ///
    /// With goals none is, since an object that seldom moves is what the task is about.
    fn weights(&self) -> Vec<f64> {
        if !self.scaling.compresses || self.scaling.goal_dim > 0 {
            return vec![1.0; self.columns.len()];
        }
        let crowd = self.columns.iter().map(Column::flicker).sum::<f64>() / FEW_FLICKERING;
        let weight = |column: &Column| {
            column.share_off_centre().sqrt() / (1.0 + column.flicker() * crowd * crowd)
        };
        let largest = self.columns.iter().map(weight).fold(0.0, f64::max);
        self.columns.iter().map(|column| weight(column) / largest).collect()
    }
}

#[cfg(test)]
mod tests {
    use maxent_core::{ActionSpace, Observation, Rng, Step};

    use super::*;

    #[test]
    fn inputs_are_standardised_and_goals_share_one_scale() {
        let actions = ActionSpace::unit_box(1);
        let spec = EnvSpec { state_dim: 2, goal_dim: 1, actions, max_steps: None };
        let mut episode =
            Episode::start(&Observation::with_goals([999.0, 1000.0], [0.0], [4.0]), 1);
        let observation = Observation::with_goals([1001.0, 1000.0], [0.0], [4.0]);
        episode.push(&[0.0], &Step { observation, ..Step::default() });
        let mut normalizer = Normalizer::clipping(&spec, true);
        assert_eq!(normalizer.scaling().apply(&[7.0, 8.0, 1.0, 4.0]), [7.0, 8.0, 1.0, 4.0, 3.0]);

        normalizer.observe(&episode);
        let features = normalizer.scaling().apply(&[1002.0, 1000.0, 0.0, 4.0, 0.0, 1e9, 4.0, 4.0]);
        assert_eq!(features, [2.0, 0.0, -1.0, 1.0, 0.0, -5.0, 5.0, 1.0, 1.0, -5.0]);
    }

    /// The features of `probes`, after an episode of 5,000 states.
    fn features_of_rows(mut state: impl FnMut(&mut Rng) -> Vec<f32>, probes: &[f32]) -> Vec<f32> {
        let mut rng = Rng::new(0);
        let first = Observation::plain(state(&mut rng));
        let (state_dim, actions) = (first.state.len(), ActionSpace::unit_box(1));
        let mut episode = Episode::start(&first, 1);
        for _ in 0..5000 {
            let observation = Observation::plain(state(&mut rng));
            episode.push(&[0.0], &Step { observation, ..Step::default() });
        }
        let spec = EnvSpec { state_dim, goal_dim: 0, actions, max_steps: None };
        let mut normalizer = Normalizer::new(&spec, false);
        normalizer.observe(&episode);
        normalizer.scaling().apply(probes)
    }

    fn features_after(mut reading: impl FnMut(&mut Rng) -> f32, probes: &[f32]) -> Vec<f32> {
        features_of_rows(|rng| vec![reading(rng)], probes)
    }

    #[test]
    fn wild_readings_move_neither_the_mean_nor_the_deviation() {
        for wild in [1.0, 9999.0, -1e30] {
            let reading =
                |rng: &mut Rng| if rng.uniform() < 0.005 { wild } else { 3.0 + rng.normals(1)[0] };
            let features = features_after(reading, &[3.0, 5.0, wild]);
            assert!(features[0].abs() < 0.05 && (features[1] - 2.0).abs() < 0.1, "{features:?}");
            assert!(features[2].abs() < 19.0, "{features:?}");
        }
    }

    /// The feature of a reading of 1 in the last of `count` resting inputs, beside a busy one.
    fn raised(count: usize, share: f64, reading: fn(&mut Rng) -> f32) -> f32 {
        let state = |rng: &mut Rng| {
            let mut state = rng.normals(1);
            state
                .extend((0..count).map(|_| if rng.uniform() < share { reading(rng) } else { 0.0 }));
            state
        };
        features_of_rows(state, &vec![1.0; 1 + count])[count]
    }

    #[test]
    fn resting_inputs_keep_their_size_unless_many_flicker() {
        let force = |rng: &mut Rng| rng.between(0.9, 1.1) as f32;
        for kept in [raised(40, 0.05, |_| 1.0), raised(1, 0.002, |_| 1.0), raised(1, 0.05, force)] {
            assert!((kept - 1.0).abs() < 0.1, "{kept}");
        }
        assert!((0.01..0.05).contains(&raised(40, 0.05, force)));
    }

    #[test]
    fn beside_goals_trembling_is_not_magnified_and_only_the_huge_is_wild() {
        let scales_in = |unit: f32| {
            let mut rng = Rng::new(0);
            let mut at = |t: usize| {
                let [noise, achieved, desired] = rng.normals(3).try_into().unwrap();
                let rarely = |rare: f32, usual: f32| if t % 400 == 399 { rare } else { usual };
                let state = [1e-6 * noise, rarely(2.0, 1e-4 * noise), rarely(9999.0, noise)];
                let goals = [achieved, desired].map(|goal| [0.1 * goal * unit]);
                Observation::with_goals(state.map(|value| value * unit), goals[0], goals[1])
            };
            let mut episode = Episode::start(&at(0), 1);
            for t in 1..4000 {
                episode.push(&[0.0], &Step { observation: at(t), ..Step::default() });
            }
            let actions = ActionSpace::unit_box(1);
            let spec = EnvSpec { state_dim: 3, goal_dim: 1, actions, max_steps: None };
            let mut normalizer = Normalizer::new(&spec, false);
            normalizer.observe(&episode);
            [0, 1, 2].map(|index| normalizer.scaling().scale[index] * unit)
        };
        for scales in [1.0, 1e-6].map(scales_in) {
            let is_near = |(scale, expected): (&f32, f32)| (scale / expected - 1.0).abs() < 0.05;
            assert!(scales.iter().zip([100.0, 10.0, 1.0]).all(is_near), "{scales:?}");
        }
    }

    #[test]
    fn rare_values_stay_apart_and_a_constant_input_is_ignored() {
        let demand =
            |rng: &mut Rng| if rng.uniform() < 0.02 { rng.between(1.0, 3.0) as f32 } else { 0.0 };
        let features = features_after(demand, &[0.0, 2.0, 2.5, 3.0]);
        assert!(features.is_sorted_by(|low, high| high - low > 0.2), "{features:?}");
        assert_eq!(features_after(|_| 7.0, &[7.0, 8.0]), [0.0; 2]);
    }
}
