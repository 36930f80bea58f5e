//! How strongly MEP favours rare episodes.

use std::collections::HashMap;

use maxent_core::{Episode, Rng, goal_spreads};
use serde::{Deserialize, Serialize};

/// The powers that are tried, from the mildest.
const POWERS: [f64; 10] = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 9.0, 14.0];
/// About as many goals are counted.
const SAMPLE: usize = 4096;
/// The grid gets finer until goals fall in this many cells. In a much finer one, each goal would
/// have its own, and no replay could be more even than the uniform one.
const CELLS: usize = 400;
/// Cells for each standard deviation, from the coarsest grid to the finest.
const FINENESS: [f64; 9] = [0.5, 1.0, 2.0, 3.0, 5.0, 8.0, 12.0, 20.0, 32.0];

/// The power of its rank that is an episode's priority. In a file it is a number, or `"auto"`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", expecting = "expected a number or `auto`")]
pub enum RankPower {
    /// At each refit, the one under which replayed goals have the most entropy.
    Auto,
    /// 0 is uniform replay, and 1 is the paper's. The rarest episode is replayed about this + 1
    /// times as often as under uniform replay.
    #[serde(untagged)]
    Fixed(f64),
}

impl From<f64> for RankPower {
    fn from(power: f64) -> Self {
        Self::Fixed(power)
    }
}

/// The power of `ranks`, one for each episode, that spreads the replayed goals most evenly.
pub(crate) fn most_even_power(episodes: &[&Episode], ranks: &[f64], rng: &mut Rng) -> f64 {
    let stride = episodes.iter().map(|episode| episode.len()).sum::<usize>().div_ceil(SAMPLE);
    let (mut goals, mut owners) = (Vec::new(), Vec::new());
    for (episode, &rank) in episodes.iter().zip(ranks) {
        for t in (rng.below(stride)..episode.len()).step_by(stride) {
            goals.push(episode.waypoint(t + 1));
            owners.push(rank);
        }
    }
    let (cells, count) = cells_of(&goals);
    let entropy = |power: f64| {
        let mut masses = vec![0.0; count];
        cells.iter().zip(&owners).for_each(|(&cell, rank)| masses[cell] += rank.powf(power));
        let total: f64 = masses.iter().sum();
        total.ln() - masses.iter().map(|mass| mass * mass.ln()).sum::<f64>() / total
    };
    let entropies = POWERS.map(entropy);
    let most = entropies.into_iter().fold(f64::MIN, f64::max);
    // Rounding is no reason for a skew.
    let is_best = |&(_, entropy): &(f64, f64)| entropy >= most - 1e-9;
    POWERS.into_iter().zip(entropies).find(is_best).map_or(0.0, |(power, _)| power)
}

/// The number of each goal's cell, and how many cells hold one.
fn cells_of(goals: &[&[f32]]) -> (Vec<usize>, usize) {
    let (spreads, mut found) = (goal_spreads(goals), (Vec::new(), 0));
    for fineness in FINENESS {
        let place = |(&value, spread): (&f32, &f64)| (f64::from(value) / spread * fineness).round();
        let places = goals.iter().flat_map(|goal| goal.iter().zip(&spreads).map(place));
        let (places, mut numbers) = (Vec::from_iter(places.map(|at| at as i64)), HashMap::new());
        let number = |cell| {
            let next = numbers.len();
            *numbers.entry(cell).or_insert(next)
        };
        found = (places.chunks(spreads.len().max(1)).map(number).collect(), numbers.len());
        if found.1 >= CELLS {
            break;
        }
    }
    found
}
