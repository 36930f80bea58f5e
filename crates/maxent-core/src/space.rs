use std::{fmt, ops::Range, slice};

use serde::{Deserialize, Serialize};

use crate::{EnvError, Rng};

/// One action, in the task's own units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action<'a> {
    /// A point within the task's [`Bounds`].
    Continuous(&'a [f32]),
    /// One of the task's choices, counted from 0.
    Discrete(usize),
    /// One choice in each of the task's parts, counted from 0.
    MultiDiscrete(&'a [u32]),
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

    /// The choices of an action whose parts offer these `counts` of them.
    pub fn multi_discrete(self, counts: &[usize]) -> Result<&'a [u32], EnvError> {
        let fits = |(&choice, &count): (&u32, &usize)| (choice as usize) < count;
        match self {
            Self::MultiDiscrete(choices)
                if choices.len() == counts.len() && choices.iter().zip(counts).all(fits) =>
            {
                Ok(choices)
            }
            _ => {
                Err(EnvError::new(format!("expected a choice in each of {counts:?}, got {self:?}")))
            }
        }
    }
}

/// What an agent may do.
///
/// Learners and replay hold actions in *policy units*: each continuous value lies in [−1, 1], and
/// a choice is its index as one number. So no loss depends on a task's scale.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActionSpace {
    /// A box of real numbers.
    Continuous(Bounds),
    /// This many choices.
    Discrete(usize),
    /// Several parts, with this many choices each.
    MultiDiscrete(Vec<usize>),
    /// Choices that are not always allowed. The state ends in their mask: 1 for each choice that is
    /// and 0 for each that is not, part after part.
    Masked(Box<Self>),
}

/// Neighbouring parts of an action that have equally many choices.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EqualParts {
    /// Which parts.
    pub parts: Range<usize>,
    /// Where their choices lie among those of all parts.
    pub choices: Range<usize>,
}

impl EqualParts {
    /// How many parts, and how many choices each has.
    pub fn shape(&self) -> [usize; 2] {
        [self.parts.len(), self.choices.len() / self.parts.len()]
    }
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

    /// The same choices, [`Masked`](Self::Masked).
    pub fn masked(self) -> Self {
        if self.mask_dim() > 0 { self } else { Self::Masked(Box::new(self)) }
    }

    /// The same actions without a mask.
    pub fn unmasked(&self) -> &Self {
        if let Self::Masked(choices) = self { choices } else { self }
    }

    /// The number of choices in each part; empty for a box.
    pub fn counts(&self) -> &[usize] {
        match self {
            Self::Continuous(_) => &[],
            Self::Discrete(count) => slice::from_ref(count),
            Self::MultiDiscrete(counts) => counts,
            Self::Masked(choices) => choices.counts(),
        }
    }

    /// The choices of all parts together; 0 for a box.
    pub fn choices(&self) -> usize {
        self.counts().iter().sum()
    }

    /// The length of its mask; 0 without one.
    pub fn mask_dim(&self) -> usize {
        if matches!(self, Self::Masked(_)) { self.choices() } else { 0 }
    }

    /// Where the choices of each part lie among those of all.
    pub fn parts(&self) -> impl Iterator<Item = Range<usize>> {
        self.counts().iter().scan(0, |end, count| {
            *end += count;
            Some(*end - count..*end)
        })
    }

    /// Its parts in groups, each of which fits one tensor without padding.
    pub fn equal_parts(&self) -> impl Iterator<Item = EqualParts> {
        self.counts().chunk_by(usize::eq).scan((0, 0), |end, counts| {
            let start = *end;
            *end = (start.0 + counts.len(), start.1 + counts.len() * counts[0]);
            Some(EqualParts { parts: start.0..end.0, choices: start.1..end.1 })
        })
    }

    /// The entropy of uniformly random actions, in nats and policy units.
    pub fn largest_entropy(&self) -> f64 {
        match self {
            Self::Continuous(_) => self.dim() as f64 * std::f64::consts::LN_2,
            _ => self.counts().iter().map(|&count| (count as f64).ln()).sum(),
        }
    }

    /// How many numbers one action takes in policy units.
    pub fn dim(&self) -> usize {
        match self {
            Self::Continuous(bounds) => bounds.low.len(),
            _ => self.counts().len(),
        }
    }

    /// Fills `action` with a uniformly random action in policy units, whatever any mask says.
    pub fn sample(&self, rng: &mut Rng, action: &mut [f32]) {
        self.sample_allowed(&[], rng, action);
    }

    /// Like [`sample`](Self::sample), among the choices that `mask` allows. An empty one allows all.
    ///
    /// # Panics
    /// If it allows none in some part, which [`EnvSpec`](crate::EnvSpec)'s checks refuse.
    pub fn sample_allowed(&self, mask: &[f32], rng: &mut Rng, action: &mut [f32]) {
        if let Self::Continuous(_) = self {
            return action.fill_with(|| rng.between(-1.0, 1.0) as f32);
        }
        for (choice, part) in action.iter_mut().zip(self.parts()) {
            *choice = if mask.is_empty() {
                rng.below(part.len())
            } else {
                let allowed = (0..part.len()).filter(|index| mask[part.start + index] > 0.0);
                let allowed: Vec<_> = allowed.collect();
                allowed[rng.below(allowed.len())]
            } as f32;
        }
    }

    /// Whether `mask` allows `action`, which is in policy units. An empty one allows all.
    pub fn allows(&self, mask: &[f32], action: &[f32]) -> bool {
        let allowed =
            |(part, &choice): (Range<usize>, &f32)| mask[part.start + choice as usize] > 0.0;
        mask.is_empty() || self.parts().zip(action).all(allowed)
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
            Self::MultiDiscrete(_) => {
                scaled.resize(action.len(), 0.0);
                let choices: &mut [u32] = bytemuck::cast_slice_mut(scaled);
                choices.iter_mut().zip(action).for_each(|(choice, &index)| *choice = index as u32);
                Action::MultiDiscrete(choices)
            }
            Self::Masked(choices) => choices.to_task_units(action, scaled),
        }
    }
}

impl fmt::Display for ActionSpace {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Continuous(Bounds { low, high }) => write!(formatter, "from {low:?} to {high:?}"),
            Self::Discrete(count) => write!(formatter, "{count} choices"),
            Self::MultiDiscrete(counts) => write!(formatter, "parts of {counts:?} choices"),
            Self::Masked(choices) => write!(formatter, "{choices} with a mask"),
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
    fn random_choices_are_all_that_the_mask_allows() {
        let (space, mut rng) = (ActionSpace::MultiDiscrete(vec![3, 2]).masked(), Rng::new(0));
        let (mask, mut seen) = ([1.0, 0.0, 1.0, 0.0, 1.0], std::collections::BTreeSet::new());
        for _ in 0..50 {
            let mut action = [0.0; 2];
            space.sample_allowed(&mask, &mut rng, &mut action);
            assert!(space.allows(&mask, &action));
            seen.insert(
                space.to_task_units(&action, &mut vec![]).multi_discrete(&[3, 2]).unwrap().to_vec(),
            );
        }
        assert_eq!(Vec::from_iter(seen), [[0, 1], [2, 1]]);
        assert!(!space.allows(&mask, &[2.0, 0.0]));
    }

    #[test]
    fn infinite_inverted_and_nan_bounds_are_refused() {
        for (low, high) in [(0.0, f32::INFINITY), (1.0, -1.0), (f32::NAN, 1.0)] {
            let error = ActionSpace::bounded([0.0, low], [1.0, high]).unwrap_err();
            assert!(error.to_string().contains("action 1"), "{error}");
        }
    }
}
