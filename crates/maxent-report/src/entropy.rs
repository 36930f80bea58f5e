//! How widely a sample of goals is spread.

/// Cells of the grid for each of a task's units, unless all goals are whole numbers.
const CELLS_PER_UNIT: f32 = 100.0;
/// A box grows until it holds this many other goals, so that a chance repeat is no spike.
const NEIGHBOURS: usize = 4;
/// The goals around which a box is drawn. A limit keeps the time linear in the sample.
const MAX_PROBES: usize = 1000;

/// An estimate, in nats, of the entropy of the distribution that `goals` were drawn from. They are
/// `dim` numbers each, end to end; about 2,000 are enough.
///
/// It is the entropy of the grid cell that a goal falls in. Cells are 0.01 of the task's unit wide
/// (a centimetre on Fetch), or 1 wide when all goals are whole numbers, such as bits. So identical
/// goals give 0 and `k` equally common ones ln `k`, and as the grid does not adapt to the sample,
/// runs of one task can be compared. Different tasks cannot.
///
/// Most cells are too rare to be counted, so a cell's probability is taken from the smallest box
/// around it that holds four other goals, cut to the sample's range: a nearest-neighbour estimate
/// in the manner of Kozachenko and Leonenko. It reads high for goals that lie on a thin surface in
/// many dimensions.
///
/// Goals that are not finite are left out. `None` if fewer than two remain, or if `goals` is not a
/// whole number of them.
///
/// ```
/// let corners = [0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 1.0, 1.0].repeat(500);
/// let entropy = maxent_report::goal_entropy(&corners, 2).unwrap();
/// assert!((entropy - 4f64.ln()).abs() < 0.01);
/// ```
pub fn goal_entropy(goals: &[f32], dim: usize) -> Option<f64> {
    if dim == 0 || !goals.len().is_multiple_of(dim) {
        return None;
    }
    let goals: Vec<&[f32]> =
        goals.chunks(dim).filter(|goal| goal.iter().all(|value| value.is_finite())).collect();
    let count = goals.len();
    if count < 2 {
        return None;
    }
    let whole = goals.iter().copied().flatten().all(|value| value.fract() == 0.0);
    let scale = if whole { 1.0 } else { CELLS_PER_UNIT };
    let axes: Vec<Axis> =
        (0..dim).map(|axis| Axis::new(goals.iter().map(|goal| goal[axis] * scale))).collect();

    // harmonic[m - 1] is the digamma function of m, up to a constant that cancels.
    let mut harmonic = vec![0.0; count];
    for index in 1..count {
        harmonic[index] = harmonic[index - 1] + 1.0 / index as f64;
    }

    let probes = count.min(MAX_PROBES);
    let mut distances = vec![0.0; count];
    let surprise = |probe: usize| {
        let centre = probe * count / probes;
        distances.fill(0.0);
        axes.iter().for_each(|axis| axis.widen(&mut distances, centre));
        let radius = neighbourhood_radius(&distances);
        let others = distances.iter().filter(|distance| **distance <= radius).count() - 1;
        let log_cells: f64 = axes.iter().map(|axis| axis.cells_within(radius, centre).ln()).sum();
        log_cells + harmonic[count - 2] - harmonic[others - 1]
    };
    Some((0..probes).map(surprise).sum::<f64>() / probes as f64)
}

/// The goals' cells along one axis.
struct Axis {
    cells: Vec<f32>,
    low: f32,
    high: f32,
}

impl Axis {
    fn new(positions: impl Iterator<Item = f32>) -> Self {
        // The limit keeps differences finite.
        let cells: Vec<f32> = positions.map(|at| at.round().clamp(-1e37, 1e37)).collect();
        let low = cells.iter().copied().fold(f32::INFINITY, f32::min);
        let high = cells.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        Self { cells, low, high }
    }

    /// Raises each goal's distance from goal `centre` to its distance along this axis.
    fn widen(&self, distances: &mut [f32], centre: usize) {
        let centre = self.cells[centre];
        for (distance, cell) in distances.iter_mut().zip(&self.cells) {
            let along = (cell - centre).abs();
            *distance = if along > *distance { along } else { *distance };
        }
    }

    fn cells_within(&self, radius: f32, centre: usize) -> f64 {
        let centre = self.cells[centre];
        f64::from(radius.min(centre - self.low)) + f64::from(radius.min(self.high - centre)) + 1.0
    }
}

/// The distance that takes in the centre itself and [`NEIGHBOURS`] others, or all that there are.
fn neighbourhood_radius(distances: &[f32]) -> f32 {
    let mut nearest = [f32::INFINITY; NEIGHBOURS + 1];
    for &distance in distances {
        if distance < nearest[NEIGHBOURS] {
            nearest[NEIGHBOURS] = distance;
            nearest.sort_unstable_by(f32::total_cmp);
        }
    }
    nearest[NEIGHBOURS]
}

#[cfg(test)]
mod tests {
    use std::f64::consts::{E, LN_2, TAU};

    use maxent_core::Rng;

    use super::*;

    #[track_caller]
    fn assert_entropy(dim: usize, expected: f64, mut draw: impl FnMut(&mut Rng, usize) -> f32) {
        let mut rng = Rng::new(0);
        let goals: Vec<f32> = (0..2000 * dim).map(|index| draw(&mut rng, index)).collect();
        let entropy = goal_entropy(&goals, dim).unwrap();
        assert!((entropy - expected).abs() < 0.15, "{entropy} is not {expected}");
    }

    #[test]
    fn continuous_goals_have_their_entropy_in_cells() {
        for width in [0.1, 0.3, 1.0, 50.0] {
            assert_entropy(2, 2.0 * f64::ln(100.0 * width), |rng, _| {
                rng.between(0.005, 0.005 + width) as f32
            });
        }
        assert_entropy(3, 1.5 * f64::ln(TAU * E * 400.0), |rng, _| 0.2 * rng.normal());
    }

    #[test]
    fn bits_have_ln_2_each_even_when_no_goal_repeats() {
        for bits in [1, 4, 20, 50] {
            assert_entropy(bits, bits as f64 * LN_2, |rng, _| rng.below(2) as f32);
        }
    }

    #[test]
    fn an_axis_that_barely_moves_adds_nothing() {
        assert_entropy(2, f64::ln(100.0), |rng, index| {
            if index % 2 == 0 { rng.uniform() as f32 } else { 0.42 + 1e-5 * rng.normal() }
        });
    }

    #[test]
    fn a_goal_that_is_half_of_the_sample_counts_as_one_cell() {
        assert_entropy(2, LN_2 + f64::ln(100.0), |rng, index| {
            if index < 2000 { 0.5 } else { rng.uniform() as f32 }
        });
        assert_eq!(goal_entropy(&[0.37; 600], 3), Some(0.0));
    }

    #[test]
    fn odd_samples_give_none_or_a_finite_value() {
        assert_eq!(goal_entropy(&[], 2), None);
        assert_eq!(goal_entropy(&[1.0, 2.0], 0), None);
        assert_eq!(goal_entropy(&[1.0, 2.0, 3.0, 4.0, 5.0], 2), None);
        assert_eq!(goal_entropy(&[1.0, f32::NAN], 1), None);
        assert_eq!(goal_entropy(&[0.0, f32::INFINITY, 1.0], 1), Some(LN_2));
        assert!(goal_entropy(&[f32::MIN, 0.5, f32::MAX], 1).unwrap().is_finite());
    }
}
