//! The interquartile mean and its bootstrap interval.

use maxent_core::Rng;
use serde::Serialize;

const RESAMPLES: usize = 5000;

/// The interquartile mean (IQM) of one value from each run, with its uncertainty.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    /// The mean without the lowest and the highest quarter of the values, rounded down.
    pub iqm: f64,
    /// The 95% percentile bootstrap interval of the IQM. One value gives none.
    pub interval: Option<[f64; 2]>,
}

impl Estimate {
    /// The estimate from `values`, whatever their order, or `None` if there are none. The
    /// resampling is seeded, so the same values always give the same interval.
    ///
    /// ```
    /// let estimate = maxent_report::Estimate::of(&[0.0, 7.0, 8.0, 9.0, 50.0]).unwrap();
    /// assert_eq!(estimate.iqm, 8.0);
    /// ```
    pub fn of(values: &[f64]) -> Option<Self> {
        (!values.is_empty()).then(|| Bootstrap::new(values.len()).estimate(values.to_vec()))
    }
}

/// Resamples of a given number of values, drawn once for all the points of a curve.
pub(super) struct Bootstrap {
    /// For each resample, the ranks among the sorted values of its middle half.
    resamples: Vec<Vec<usize>>,
}

impl Bootstrap {
    pub fn new(count: usize) -> Self {
        let mut rng = Rng::new(0);
        let resample = |_| {
            let mut ranks: Vec<usize> = (0..count).map(|_| rng.below(count)).collect();
            ranks.sort_unstable();
            middle_half(&ranks).to_vec()
        };
        Self { resamples: (0..RESAMPLES).map(resample).collect() }
    }

    pub fn estimate(&self, mut values: Vec<f64>) -> Estimate {
        values.sort_unstable_by(f64::total_cmp);
        let iqm = |ranks: &Vec<usize>| mean(ranks.iter().map(|&rank| values[rank]));
        let interval = (values.len() > 1).then(|| self.resamples.iter().map(iqm).collect());
        let interval = interval.and_then(central_interval);
        Estimate { iqm: mean(middle_half(&values).iter().copied()), interval }
    }
}

/// The ends of the central 95% of `values`, if there are any.
pub(super) fn central_interval(mut values: Vec<f64>) -> Option<[f64; 2]> {
    let (tail, last) = (values.len() / 40, values.len().checked_sub(1)?);
    Some([tail, last - tail].map(|rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1))
}

fn middle_half<T>(sorted: &[T]) -> &[T] {
    let quarter = sorted.len() / 4;
    &sorted[quarter..sorted.len() - quarter]
}

pub(super) fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}
