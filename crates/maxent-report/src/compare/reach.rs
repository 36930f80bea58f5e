//! How long success took, when some runs never got there.

use serde::Serialize;

use super::estimate::mean;

/// The steps or seconds that it took to reach a success rate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// It took this many.
    At(f64),
    /// Only a lower bound is known, because a run ended before it got there.
    AtLeast(f64),
}

impl Reach {
    /// The median. It is exact if it is the same however long the unsuccessful runs would have
    /// needed, and otherwise a lower bound.
    pub(super) fn median(runs: impl Iterator<Item = Self>) -> Self {
        let (soonest, latest) = runs
            .map(|reach| match reach {
                Self::At(value) => (value, value),
                Self::AtLeast(value) => (value, f64::INFINITY),
            })
            .unzip();
        let soonest = median(soonest);
        if soonest == median(latest) { Self::At(soonest) } else { Self::AtLeast(soonest) }
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_unstable_by(f64::total_cmp);
    let outer = values.len().saturating_sub(1) / 2;
    mean(values[outer..values.len() - outer].iter().copied())
}

#[cfg(test)]
mod tests {
    use super::Reach::{self, At, AtLeast};

    #[test]
    fn runs_that_never_succeed_count_in_the_median() {
        let median = |runs: &[Reach]| Reach::median(runs.iter().copied());
        assert_eq!(median(&[At(10.0), AtLeast(99.0), At(30.0)]), At(30.0));
        assert_eq!(median(&[At(10.0), At(20.0), At(40.0), AtLeast(99.0)]), At(30.0));
        assert_eq!(median(&[At(10.0), AtLeast(99.0), AtLeast(99.0)]), AtLeast(99.0));
        assert_eq!(median(&[At(10.0), AtLeast(90.0)]), AtLeast(50.0));
        // The short run could still finish anywhere, so the median is from 10 to 30.
        assert_eq!(median(&[AtLeast(5.0), At(10.0), At(30.0)]), AtLeast(10.0));
    }
}
