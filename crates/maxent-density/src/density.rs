use maxent_core::{BoxedError, Density, Episode, Rng, SettingError, require_within};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::{
    DensityError, Mixture, Waypoints, fit::fit_mixture, mixture::Packed, point_dim,
    waypoints::point,
};

/// A covariance takes memory as the square of this, and time as the cube. The paper's largest
/// trajectories have 707 numbers.
const MAX_FEATURES: usize = 1024;

/// The most that a set number of waypoints is allowed to make, unless one point alone has more.
const USUAL_FEATURES: usize = 128;

/// The settings of a [`MixtureDensity`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MixtureConfig {
    /// The most Gaussians. Fewer are used where the episodes cannot support so many.
    pub components: usize,
    /// The points that describe a trajectory; 0 takes all of it. Fewer are used where the longest
    /// episode has fewer, or where they would make more than 128 numbers (1,024 for all of it).
    pub waypoints: usize,
    /// Whether points are measured from the start, so that rarity lies in what the agent did
    /// rather than in where the task began.
    pub relative_to_start: bool,
    /// The most episodes, drawn at random, that one fit reads; 0 reads all.
    pub max_fit_episodes: usize,
    /// Added to every variance, as a share of that coordinate's variance over all episodes.
    pub variance_floor: f64,
    /// EM stops when the mean log-density changes by less than this.
    pub tolerance: f64,
    /// A fit that has not stopped by this iteration is tried again with one component fewer.
    pub max_iterations: u64,
}

impl Default for MixtureConfig {
    fn default() -> Self {
        Self {
            components: 3,
            waypoints: 6,
            relative_to_start: true,
            max_fit_episodes: 1000,
            variance_floor: 1e-3,
            tolerance: 1e-2,
            max_iterations: 100,
        }
    }
}

impl MixtureConfig {
    /// The paper's settings: three components on every whole, flattened trajectory.
    pub fn paper() -> Self {
        Self { waypoints: 0, relative_to_start: false, max_fit_episodes: 0, ..Self::default() }
    }

    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<(), SettingError> {
        require_within("density.components", self.components, 1..=64)?;
        require_within("density.waypoints", self.waypoints, 0..=MAX_FEATURES)?;
        require_within("density.variance_floor", self.variance_floor, 1e-9..=1.0)?;
        require_within("density.tolerance", self.tolerance, 1e-9..=10.0)?;
        require_within("density.max_iterations", self.max_iterations, 2..=10_000)
    }

    /// The waypoints for episodes of up to `steps` steps, whose points have `dim` numbers.
    fn waypoints_for(&self, steps: usize, dim: usize) -> Waypoints {
        let whole = Waypoints::whole(steps, self.relative_to_start);
        let wanted = match self.waypoints {
            0 => whole.count,
            count => count.min(USUAL_FEATURES / dim).max(1),
        };
        Waypoints { count: whole.count.min(wanted).min(MAX_FEATURES / dim), ..whole }
    }
}

/// A Gaussian mixture over the [`Waypoints`] of trajectories.
///
/// The ranks that it gives do not depend on the unit of any coordinate of the goal.
#[derive(Clone, Debug)]
pub struct MixtureDensity {
    config: MixtureConfig,
}

impl MixtureDensity {
    /// The density for these settings.
    pub fn new(config: MixtureConfig) -> Result<Self, DensityError> {
        config.check()?;
        Ok(Self { config })
    }

    /// Fits episodes of one task, and gives the mixture with the features that it is over.
    pub fn fit_mixture(
        &self,
        episodes: &[&Episode],
        rng: &mut Rng,
    ) -> Result<(Waypoints, Mixture), DensityError> {
        let episodes = subsample(episodes, self.config.max_fit_episodes, rng);
        let failed = |cause: &str| DensityError::Fit(cause.into());
        let dim = point_dim(episodes.first().ok_or_else(|| failed("there are no episodes"))?);
        require_within("goal_dim", dim, 1..=MAX_FEATURES)?;
        if episodes.iter().any(|episode| point_dim(episode) != dim) {
            return Err(failed("the episodes' goals differ in size"));
        }
        let longest = episodes.iter().map(|episode| episode.len()).max().unwrap_or(0);
        let waypoints = self.config.waypoints_for(longest, dim);

        let shape = (episodes.len(), waypoints.count * dim);
        let mut features = Vec::with_capacity(shape.0 * shape.1);
        let mut sizes = vec![0.0_f64; dim];
        for episode in episodes {
            let appended = features.len();
            waypoints.append_features(episode, &mut features);
            let start = point(episode, 0).iter().copied().map(f64::from);
            for (index, value) in start.chain(features[appended..].iter().copied()).enumerate() {
                if !value.is_finite() {
                    return Err(failed(&format!("a trajectory holds {value}")));
                }
                sizes[index % dim] = sizes[index % dim].max(value.abs());
            }
        }
        let features =
            Array2::from_shape_vec(shape, features).map_err(|error| failed(&error.to_string()))?;
        Ok((waypoints, fit_mixture(features, &sizes, &self.config, rng.seed())?))
    }
}

/// The parameters are the number of waypoints, whether they are relative, the number of features
/// and the packed mixture, so that a saved model is read rightly under any later settings.
impl Density for MixtureDensity {
    fn fit(&self, episodes: &[&Episode], rng: &mut Rng) -> Result<Vec<f64>, BoxedError> {
        let (Waypoints { count, relative_to_start }, mixture) = self.fit_mixture(episodes, rng)?;
        let header = [count as f64, f64::from(relative_to_start), mixture.dim() as f64];
        Ok([&header, mixture.packed().0].concat())
    }

    fn log_densities(&self, parameters: &[f64], episodes: &[&Episode]) -> Vec<f64> {
        let &[count, relative, dim, ref mixture @ ..] = parameters else {
            return vec![f64::NAN; episodes.len()];
        };
        let [count, dim] = [count, dim].map(|size| (size as usize).min(MAX_FEATURES));
        let waypoints = Waypoints { count, relative_to_start: relative != 0.0 };
        let (mut features, mut whitened) = (Vec::new(), Vec::new());
        let score = |episode: &&Episode| {
            features.clear();
            waypoints.append_features(episode, &mut features);
            Packed(mixture).log_density(&features, dim, &mut whitened)
        };
        episodes.iter().map(score).collect()
    }
}

/// At most `most` episodes, without repeats; all of them if `most` is 0.
fn subsample<'a>(episodes: &[&'a Episode], most: usize, rng: &mut Rng) -> Vec<&'a Episode> {
    let mut chosen = episodes.to_vec();
    if (1..chosen.len()).contains(&most) {
        for place in 0..most {
            chosen.swap(place, place + rng.below(episodes.len() - place));
        }
        chosen.truncate(most);
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waypoints_are_limited_by_the_episodes_and_by_the_number_of_features() {
        let counts = |config: MixtureConfig| {
            [(2, 3), (50, 3), (100, 7), (400, 3), (50, 400)]
                .map(|(steps, dim)| config.waypoints_for(steps, dim).count)
        };
        assert_eq!(counts(MixtureConfig::default()), [2, 6, 6, 6, 1]);
        assert_eq!(counts(MixtureConfig::paper()), [3, 51, 101, 341, 2]);
    }
}
