use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{EnvError, Rng};

/// One action, in the task's own units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action<'a> {
    /// A point within the task's [`Bounds`].
    Continuous(&'a [f32]),
    /// One of the task's choices, counted from 0.
    Discrete(usize),
}

impl<'a> Action<'a> {
    /// The values of a continuous action of `dim` numbers.
    pub fn continuous(self, dim: usize) -> Result<&'a [f32], EnvError> {
        match self {
            Self::Continuous(values) if values.len() == dim => Ok(values),
            _ => Err(EnvError::new(format!("expected an action of {dim} numbers, got {self:?}"))),
        }
    }

    /// The index of a discrete action among `count` choices.
    pub fn discrete(self, count: usize) -> Result<usize, EnvError> {
        match self {
            Self::Discrete(index) if index < count => Ok(index),
            _ => Err(EnvError::new(format!("expected one of {count} actions, got {self:?}"))),
        }
    }
}

/// What an agent may do.
///
/// Learners and replay hold actions in *policy units*: each continuous value lies in [−1, 1], and
/// a discrete action is its index as one number. So no loss depends on a task's scale.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActionSpace {
    /// A box of real numbers.
    Continuous(Bounds),
    /// This many choices.
    Discrete(usize),
}

impl ActionSpace {
    /// The box from `low` to `high`. See [`Bounds::new`].
    pub fn bounded(low: impl Into<Vec<f32>>, high: impl Into<Vec<f32>>) -> Result<Self, EnvError> {
        Bounds::new(low.into(), high.into()).map(Self::Continuous)
    }

    /// The box from −1 to 1 in `dim` dimensions.
    pub fn unit_box(dim: usize) -> Self {
        Self::Continuous(Bounds { low: vec![-1.0; dim], high: vec![1.0; dim] })
    }

    /// The entropy of uniformly random actions, in nats and policy units.
    pub fn largest_entropy(&self) -> f64 {
        match self {
            Self::Continuous(_) => self.dim() as f64 * std::f64::consts::LN_2,
            Self::Discrete(count) => (*count as f64).ln(),
        }
    }

    /// How many numbers one action takes in policy units.
    pub fn dim(&self) -> usize {
        match self {
            Self::Continuous(bounds) => bounds.low.len(),
            Self::Discrete(_) => 1,
        }
    }

    /// Fills `action` with a uniformly random action in policy units.
    pub fn sample(&self, rng: &mut Rng, action: &mut [f32]) {
        match self {
            Self::Continuous(_) => action.fill_with(|| rng.between(-1.0, 1.0) as f32),
            Self::Discrete(count) => action[0] = rng.below(*count) as f32,
        }
    }

    /// Converts an action from policy units to the task's, using `scaled` for its values.
    pub fn to_task_units<'a>(&self, action: &[f32], scaled: &'a mut Vec<f32>) -> Action<'a> {
        match self {
            Self::Continuous(bounds) => {
                scaled.clear();
                scaled.extend(bounds.centres_and_radii().enumerate().map(
                    |(index, (centre, radius))| {
                        (centre + radius * action[index])
                            .clamp(bounds.low[index], bounds.high[index])
                    },
                ));
                Action::Continuous(scaled)
            }
            Self::Discrete(_) => Action::Discrete(action[0] as usize),
        }
    }
}

impl fmt::Display for ActionSpace {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Continuous(Bounds { low, high }) => write!(formatter, "from {low:?} to {high:?}"),
            Self::Discrete(count) => write!(formatter, "{count} choices"),
        }
    }
}

/// The finite corners of a box of actions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "UncheckedBounds")]
pub struct Bounds {
    low: Vec<f32>,
    high: Vec<f32>,
}

impl Bounds {
    /// Refuses corners of unequal length, and limits that are infinite, NaN or inverted.
    pub fn new(low: Vec<f32>, high: Vec<f32>) -> Result<Self, EnvError> {
        if low.len() != high.len() || low.is_empty() {
            return Err(EnvError::new(format!(
                "an action box needs as many lower as upper bounds, at least one; got {} and {}",
                low.len(),
                high.len()
            )));
        }
        for (index, (low, high)) in low.iter().zip(&high).enumerate() {
            if !(low.is_finite() && high.is_finite() && low <= high) {
                return Err(EnvError::new(format!(
                    "action {index} has bounds [{low}, {high}]; they must be finite, lower first"
                )));
            }
        }
        Ok(Self { low, high })
    }

    /// The lower corner.
    pub fn low(&self) -> &[f32] {
        &self.low
    }

    /// The upper corner.
    pub fn high(&self) -> &[f32] {
        &self.high
    }

    /// The middle and half the width of each dimension.
    pub fn centres_and_radii(&self) -> impl Iterator<Item = (f32, f32)> {
        let halves = self.low.iter().zip(&self.high).map(|(low, high)| (0.5 * low, 0.5 * high));
        halves.map(|(low, high)| (low + high, high - low))
    }
}

#[derive(Deserialize)]
struct UncheckedBounds {
    low: Vec<f32>,
    high: Vec<f32>,
}

impl TryFrom<UncheckedBounds> for Bounds {
    type Error = EnvError;

    fn try_from(bounds: UncheckedBounds) -> Result<Self, EnvError> {
        Self::new(bounds.low, bounds.high)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uneven_bounds_map_each_dimension_by_itself() {
        let space = ActionSpace::bounded([0.0, -3.0], [10.0, 1.0]).unwrap();
        for (unit, expected) in [(-1.0, [0.0, -3.0]), (0.0, [5.0, -1.0]), (1.0, [10.0, 1.0])] {
            assert_eq!(space.to_task_units(&[unit; 2], &mut vec![]), Action::Continuous(&expected));
        }
    }

    #[test]
    fn random_actions_are_in_policy_units() {
        let space = ActionSpace::bounded([0.0; 500], [10.0; 500]).unwrap();
        let mut action = [0.0; 500];
        space.sample(&mut Rng::new(0), &mut action);
        assert!(action.iter().all(|value| value.abs() <= 1.0));
        assert!(
            action.iter().any(|&value| value < -0.9) && action.iter().any(|&value| value > 0.9)
        );
    }

    #[test]
    fn infinite_inverted_and_nan_bounds_are_refused() {
        for (low, high) in [(0.0, f32::INFINITY), (1.0, -1.0), (f32::NAN, 1.0)] {
            let error = ActionSpace::bounded([0.0, low], [1.0, high]).unwrap_err();
            assert!(error.to_string().contains("action 1"), "{error}");
        }
    }
}
