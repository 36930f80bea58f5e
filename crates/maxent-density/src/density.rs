use maxent_core::{BoxedError, Density, Episode, Rng, require_within};
use ndarray::Array2;

use crate::{
    DensityError, Mixture, MixtureConfig, Waypoints, config::MAX_FEATURES, fit::fit_mixture,
    mixture::Packed, point_dim,
};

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
            let start = episode.waypoint(0).iter().copied().map(f64::from);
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
