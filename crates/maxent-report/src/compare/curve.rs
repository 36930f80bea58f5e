//! One curve from runs that were measured at different steps, and for different lengths.

use super::estimate::{Bootstrap, Estimate};
use crate::run::{Metric, Run};

const MAX_POINTS: usize = 200;

/// The interquartile mean of a metric over runs, against steps.
pub struct Curve {
    /// From the first step at which every run has a value to the last at which any has.
    pub points: Vec<(f64, Estimate)>,
    /// Where the shortest run ends. Past it, runs that have ended count with their last value.
    pub complete_until: f64,
}

impl Curve {
    /// The curve of the runs that measured `metric`, if any did.
    pub fn of(runs: &[&Run], metric: Metric) -> Option<Self> {
        let runs: Vec<_> =
            runs.iter().map(|run| run.points(metric)).filter(|run| !run.is_empty()).collect();
        let start = runs.iter().map(|run| run[0][0]).reduce(f64::max)?;
        let complete_until = runs.iter().map(|run| run[run.len() - 1][0]).reduce(f64::min)?;

        let mut grid: Vec<f64> = runs.iter().flatten().map(|&[steps, _]| steps).collect();
        grid.retain(|&steps| steps >= start);
        grid.sort_unstable_by(f64::total_cmp);
        grid.dedup();
        if grid.len() > MAX_POINTS {
            let length = grid[grid.len() - 1] - start;
            let share = |index| index as f64 / (MAX_POINTS - 1) as f64;
            grid = (0..MAX_POINTS).map(|index| start + length * share(index)).collect();
        }

        let bootstrap = Bootstrap::new(runs.len());
        let at = |steps| bootstrap.estimate(runs.iter().map(|run| value_at(run, steps)).collect());
        Some(Self {
            points: grid.into_iter().map(|steps| (steps, at(steps))).collect(),
            complete_until,
        })
    }
}

/// A run's value at `steps`: interpolated between measurements, and held after the last.
fn value_at(points: &[[f64; 2]], steps: f64) -> f64 {
    let next = points.partition_point(|point| point[0] <= steps);
    let [from, value] = points[next.saturating_sub(1)];
    match points.get(next) {
        Some(&[to, next_value]) if to > from => {
            value + (next_value - value) * (steps - from) / (to - from)
        }
        _ => value,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Row;

    fn run(points: &[(u64, f64)]) -> Run {
        let row = |&(steps, value)| Row { steps, mean_return: Some(value), ..Row::default() };
        Run { rows: points.iter().map(row).collect(), ..Run::default() }
    }

    #[test]
    fn uneven_runs_are_interpolated_and_then_held() {
        let short = run(&[(0, 0.0), (20, 8.0)]);
        let long = run(&[(10, 2.0), (15, f64::NAN), (30, 6.0), (40, 0.0)]);

        let curve = Curve::of(&[&short, &long, &run(&[])], |row| row.mean_return).unwrap();

        let means: Vec<_> = curve.points.iter().map(|(steps, value)| (*steps, value.iqm)).collect();
        assert_eq!(means, [(10.0, 3.0), (20.0, 6.0), (30.0, 7.0), (40.0, 4.0)]);
        assert_eq!(curve.complete_until, 20.0);
        assert_eq!(curve.points[3].1.interval, Some([0.0, 8.0]));
    }
}
