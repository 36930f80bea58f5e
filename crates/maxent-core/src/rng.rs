use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};
use serde::{Deserialize, Serialize};

/// The uses of randomness in a run. Each has its own stream, so that none disturbs another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// The seeds of training episodes.
    Environment = 0,
    /// The seeds of evaluation episodes.
    Evaluation = 1,
    /// Initial weights.
    Weights = 2,
    /// Noise on the actions taken.
    Exploration = 3,
    /// Noise inside updates.
    Learner = 4,
    /// Draws from replay.
    Replay = 5,
    /// Fits of the trajectory density.
    Density = 6,
    /// The choice of goals to pursue.
    Goals = 7,
}

/// A seeded generator whose state can be saved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Rng(Xoshiro256PlusPlus);

impl Rng {
    /// The generator for a seed.
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    /// Generator number `index` of one of a run's streams.
    ///
    /// The three are hashed together, so runs with neighbouring seeds share nothing.
    pub fn stream(seed: u64, stream: Stream, index: u64) -> Self {
        let hash = |value: u64| SplitMix64::seed_from_u64(value).random::<u64>();
        Self::new(hash(hash(hash(seed) ^ stream as u64) ^ index))
    }

    /// A seed for an episode or another generator.
    pub fn seed(&mut self) -> u64 {
        self.0.random()
    }

    /// A uniform number in [0, 1).
    #[inline]
    pub fn uniform(&mut self) -> f64 {
        self.0.random()
    }

    /// A uniform number in [`low`, `high`).
    #[inline]
    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.uniform()
    }

    /// A uniform index below `count`, which must not be 0.
    #[inline]
    pub fn below(&mut self, count: usize) -> usize {
        self.0.random_range(0..count)
    }

    /// A standard normal number.
    #[inline]
    pub fn normal(&mut self) -> f32 {
        self.0.sample(StandardNormal)
    }

    /// `count` standard normal numbers.
    pub fn normals(&mut self, count: usize) -> Vec<f32> {
        (0..count).map(|_| self.normal()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn streams_of_neighbouring_seeds_share_nothing() {
        let mut seen = std::collections::HashSet::new();
        for seed in 0..8 {
            for stream in [Stream::Environment, Stream::Evaluation, Stream::Replay] {
                for index in 0..8 {
                    assert!(seen.insert(Rng::stream(seed, stream, index).seed()));
                }
            }
        }
    }

    #[test]
    fn a_saved_generator_goes_on_where_it_was() {
        let mut rng = Rng::new(3);
        rng.normals(5);
        let mut restored: Rng = rmp_serde::from_slice(&rmp_serde::to_vec(&rng).unwrap()).unwrap();
        assert_eq!(restored.normals(5), rng.normals(5));
    }
}
