use linfa_nn::{CommonNearestNeighbour, NearestNeighbour, distance::L2Dist};
use maxent_core::{floats, goal_spreads};
use ndarray::{Array2, ArrayView1};
use serde::{Deserialize, Serialize};

const NEIGHBOURS: usize = 4;
/// For fewer goals, a tree takes longer to build than it saves.
const FEWEST_FOR_A_TREE: usize = 16;

/// A nearest-neighbour density over single goals, by linfa. Unlike a mixture, it follows the
/// corridors of a maze.
///
/// ```
/// let line: Vec<[f32; 1]> = (0..100).map(|at| [at as f32]).collect();
/// let density = maxent_density::GoalDensity::new(&Vec::from_iter(line.iter().map(|at| &at[..])));
/// let [inside, beyond] = density.sparseness(&[&[50.5], &[120.0]])[..] else { unreachable!() };
/// assert!(beyond > 10.0 * inside);
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GoalDensity {
    #[serde(with = "floats")]
    goals: Vec<f32>,
    spreads: Vec<f64>,
}

impl GoalDensity {
    /// The density of these goals, which are finite and of one size.
    pub fn new(goals: &[&[f32]]) -> Self {
        Self { goals: goals.concat(), spreads: goal_spreads(goals) }
    }

    /// The mean distance from each of `goals` to its four nearest neighbours, in standard
    /// deviations. The density falls as a power of it. NaN for a goal of another size, and if there
    /// are no neighbours.
    pub fn sparseness(&self, goals: &[&[f32]]) -> Vec<f64> {
        let scaled = |values: &[f32]| -> Vec<f64> {
            let spreads = self.spreads.iter().cycle();
            values.iter().zip(spreads).map(|(&value, spread)| f64::from(value) / spread).collect()
        };
        let dim = self.spreads.len();
        let shape = (self.goals.len().checked_div(dim).unwrap_or(0), dim);
        let known = Array2::from_shape_vec(shape, scaled(&self.goals)).unwrap_or_default();
        let search = match goals.len() {
            ..FEWEST_FOR_A_TREE => CommonNearestNeighbour::LinearSearch,
            _ => CommonNearestNeighbour::KdTree,
        };
        let index = search.from_batch(&known, L2Dist);
        let measure = |goal: &[f32]| {
            let goal = scaled(goal);
            let nearest =
                index.as_ref().ok()?.k_nearest(ArrayView1::from(&goal), NEIGHBOURS).ok()?;
            let distances = nearest.iter().map(|(other, _)| {
                other.iter().zip(&goal).map(|(from, to)| (to - from).powi(2)).sum::<f64>().sqrt()
            });
            Some(distances.sum::<f64>() / nearest.len() as f64)
        };
        goals.iter().map(|goal| measure(goal).unwrap_or(f64::NAN)).collect()
    }
}
