use maxent_core::{SettingError, require_within};
use serde::{Deserialize, Serialize};

use crate::Waypoints;

/// A covariance takes memory as the square of this, and time as the cube. The paper's largest
/// trajectories have 707 numbers.
pub(crate) const MAX_FEATURES: usize = 1024;

/// The most that a set number of waypoints is allowed to make, unless one point alone has more.
const USUAL_FEATURES: usize = 128;

/// The settings of a [`MixtureDensity`](crate::MixtureDensity).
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
    pub(crate) fn waypoints_for(&self, steps: usize, dim: usize) -> Waypoints {
        let whole = Waypoints::whole(steps, self.relative_to_start);
        let wanted = match self.waypoints {
            0 => whole.count,
            count => count.min(USUAL_FEATURES / dim).max(1),
        };
        Waypoints { count: whole.count.min(wanted).min(MAX_FEATURES / dim), ..whole }
    }
}
