//! Where values fall along an axis, and its ticks.

use crate::format::{percent, significant};

/// Larger values are drawn at this size, so that differences stay finite.
const LIMIT: f64 = 1e300;
/// About how many intervals the ticks make.
const INTERVALS: f64 = 5.0;

/// How an axis spans its values.
#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    /// Evenly, over the values.
    Linear,
    /// Evenly, from zero.
    Count,
    /// From 0% to 100%.
    Rate,
    /// Logarithmically if the values are positive and span two decades, else evenly.
    Magnitude,
}

pub struct Axis {
    low: f64,
    high: f64,
    /// `Magnitude` only if it is logarithmic; `low` and `high` are then exponents.
    scale: Scale,
}

impl Axis {
    /// An axis that holds all the finite `values`.
    pub fn new(scale: Scale, values: impl Iterator<Item = f64>) -> Self {
        let always: &[f64] = match scale {
            Scale::Count | Scale::Rate => &[0.0, 1.0],
            Scale::Linear | Scale::Magnitude => &[],
        };
        let (low, high) = values
            .chain(always.iter().copied())
            .filter(|value| value.is_finite())
            .map(|value| (value.clamp(-LIMIT, LIMIT), value.clamp(-LIMIT, LIMIT)))
            .reduce(|(low, high), (value, _)| (low.min(value), high.max(value)))
            .unwrap_or_default();
        match scale {
            Scale::Count | Scale::Rate => Self { low, high, scale },
            Scale::Magnitude if low > 0.0 && high >= 100.0 * low => {
                Self { low: low.log10().floor(), high: high.log10().ceil(), scale }
            }
            Scale::Linear | Scale::Magnitude => {
                let size = low.abs().max(high.abs());
                let margin = match size {
                    ..1e-300 => 1.0,
                    _ if high - low < 1e-4 * size => 0.1 * size,
                    _ => 0.05 * (high - low),
                };
                Self { low: low - margin, high: high + margin, scale: Scale::Linear }
            }
        }
    }

    /// Where `value` falls, from 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        let value = if self.scale == Scale::Magnitude { value.log10() } else { value };
        let share = (value - self.low) / (self.high - self.low);
        if share.is_nan() { 0.0 } else { share.clamp(0.0, 1.0) }
    }

    /// Round values along the axis, each as its [`share`](Self::share) and its label.
    pub fn ticks(&self) -> Vec<(f64, String)> {
        let length = self.high - self.low;
        let rough = length / INTERVALS;
        let decade = 10f64.powf(rough.log10().floor());
        let step = match rough / decade {
            ..1.3 => decade,
            ..3.0 => 2.0 * decade,
            ..7.0 => 5.0 * decade,
            _ => 10.0 * decade,
        };
        let whole = matches!(self.scale, Scale::Count | Scale::Magnitude);
        let step = if whole { step.max(1.0) } else { step };
        let (first, last) = ((self.low / step - 1e-9).ceil(), (self.high / step + 1e-9).floor());
        let tick = |index: i64| {
            let value = index as f64 * step;
            let label = match self.scale {
                Scale::Rate => percent(value),
                Scale::Magnitude => significant(10f64.powf(value), 1),
                Scale::Linear | Scale::Count => significant(value, 7),
            };
            ((value - self.low) / length, label)
        };
        (first as i64..=last as i64).map(tick).collect()
    }
}

#[cfg(test)]
mod tests {
    use maxent_core::Rng;

    use super::*;

    fn labels(scale: Scale, values: &[f64]) -> Vec<String> {
        Axis::new(scale, values.iter().copied()).ticks().into_iter().map(|tick| tick.1).collect()
    }

    #[test]
    fn ticks_are_round() {
        assert_eq!(labels(Scale::Count, &[16e4]), ["0", "50k", "100k", "150k"]);
        assert_eq!(labels(Scale::Rate, &[0.3]), ["0%", "20%", "40%", "60%", "80%", "100%"]);
        assert_eq!(labels(Scale::Magnitude, &[0.002, 0.9]), ["0.001", "0.01", "0.1", "1"]);
        assert_eq!(labels(Scale::Magnitude, &[-0.2, 0.2]), ["−0.2", "−0.1", "0", "0.1", "0.2"]);
    }

    #[test]
    fn any_range_has_a_few_distinct_ticks() {
        let mut rng = Rng::new(0);
        let mut ranges = vec![[f64::MIN, f64::MAX], [0.0, 5e-324], [f64::NAN; 2], [7.0; 2]];
        ranges.extend((0..2000).map(|_| {
            let from = f64::from(rng.normal()) * 10f64.powf(rng.between(-300.0, 300.0));
            [from, from + from.abs() * 10f64.powf(rng.between(-17.0, 5.0))]
        }));
        for range in ranges {
            for scale in [Scale::Linear, Scale::Magnitude] {
                let labels = labels(scale, &range);
                assert!((2..=8).contains(&labels.len()), "{range:?}: {labels:?}");
                assert!(labels.windows(2).all(|pair| pair[0] != pair[1]), "{range:?}: {labels:?}");
            }
        }
    }
}
