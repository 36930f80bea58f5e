use serde::{Deserialize, Serialize};

/// The log-densities of a set of trajectories, among which any trajectory can be ranked by rarity.
///
/// ```
/// let ranking = maxent_core::Ranking::new(vec![5.0, -2.0, 5.0]).unwrap();
/// assert_eq!(ranking.rank(-2.0), 3.0); // the rarest
/// assert_eq!(ranking.rank(5.0), 1.5); // ties share ranks 1 and 2
/// assert_eq!(ranking.rank(0.0), 2.5); // a newcomer falls between its neighbours
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<f64>")]
pub struct Ranking(Vec<f64>);

/// A log-density that is NaN, and so has no rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the log-density of trajectory {0} is NaN")]
pub struct Unrankable(pub usize);

impl Ranking {
    /// Sorts the log-densities, commonest first. Infinities are allowed.
    pub fn new(mut log_densities: Vec<f64>) -> Result<Self, Unrankable> {
        if let Some(index) = log_densities.iter().position(|value| value.is_nan()) {
            return Err(Unrankable(index));
        }
        log_densities.sort_unstable_by(|left, right| right.total_cmp(left));
        Ok(Self(log_densities))
    }

    /// The rank of −ln p: 1 for the commonest of n trajectories, n for the rarest, and the middle
    /// one for NaN.
    pub fn rank(&self, log_density: f64) -> f64 {
        let commoner = self.0.partition_point(|&other| other > log_density);
        let not_rarer =
            self.0.partition_point(|&other| other >= log_density || log_density.is_nan());
        (commoner + not_rarer + 1) as f64 / 2.0
    }

    /// MEP's priority before it is normalised: (rank / (n + 1))^`power`, which is at most 1.
    pub fn priority(&self, log_density: f64, power: f64) -> f64 {
        (self.rank(log_density) / (self.0.len() + 1) as f64).powf(power)
    }
}

impl TryFrom<Vec<f64>> for Ranking {
    type Error = Unrankable;

    fn try_from(log_densities: Vec<f64>) -> Result<Self, Unrankable> {
        Self::new(log_densities)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn infinities_rank_at_the_ends_and_nan_in_the_middle() {
        let ranking =
            Ranking::new(vec![0.0, f64::NEG_INFINITY, f64::INFINITY, -0.0, -1.0]).unwrap();
        let ranks = [f64::INFINITY, 0.0, f64::NAN, f64::NEG_INFINITY].map(|at| ranking.rank(at));
        assert_eq!(ranks, [1.0, 2.5, 3.0, 5.0]);
        assert_eq!(Ranking::new(vec![0.0, f64::NAN]), Err(Unrankable(1)));
    }
}
