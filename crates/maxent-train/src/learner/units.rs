//! The units in which critics learn: `value = offset + scale · what they give`.
//!
//! A sample's return becomes `(return − (1 − discount) · offset) / scale`. That is exact for any
//! offset: a step that ends its episode pays for the offset that it forgoes.

use maxent_core::EnvSpec;
use serde::{Deserialize, Serialize};

use super::rewards::{LEAST_LEAK, Rewards, Spread};
use crate::{Config, TemperatureConfig, ValueUnits};

/// Standard units are this share of the deviation of values, so the atoms reach 2.5 times it.
const STANDARD_SHARE: f64 = 0.5;
/// A cost is wild if it lies this many spans below the usual rewards, or later a tenth of the root
/// of the number of batches.
const TAME_SPANS: f64 = 5.0;
/// Keeps `q / α` finite where the entropy never falls to its target.
const SMALLEST_ALPHA: f64 = 1e-8;

/// The units as they stand, and all that they follow from.
#[derive(Clone)]
pub struct Units {
    pub seen: Seen,
    kind: ValueUnits,
    temperature: TemperatureConfig,
    clips_targets: bool,
    /// `1 − γ`
    leak: f64,
    largest_entropy: f64,
}

/// What a checkpoint holds of them.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Seen {
    #[serde(flatten)]
    pub rewards: Rewards,
    /// In the task's units, unless α is tuned.
    #[serde(default)]
    pub fixed_alpha: Option<f64>,
}

/// The bounds on one update, in the critics' units.
#[derive(Clone, Copy, Default)]
pub struct Limits {
    pub value_range: Option<[f32; 2]>,
    pub log_alpha_floor: Option<f32>,
}

#[derive(Clone, Copy)]
pub struct Scale {
    pub scale: f64,
    pub offset: f64,
}

impl Units {
    pub fn new(config: &Config, spec: &EnvSpec) -> Self {
        let temperature = config.temperature.clone();
        let fixed_alpha = (!temperature.tuned).then_some(temperature.initial);
        Self {
            seen: Seen { rewards: Rewards::default(), fixed_alpha },
            kind: config.value_units,
            temperature,
            clips_targets: config.clip_targets,
            leak: (1.0 - config.gamma).max(LEAST_LEAK),
            largest_entropy: spec.actions.largest_entropy(),
        }
    }

    /// Takes note of a batch, and puts its returns in the critics' units. Also gives the share of
    /// each sample's error that counts, by whose square it multiplies the weights.
    pub fn convert(
        &mut self,
        returns: &mut [f32],
        discounts: &[f32],
        weights: &mut Option<Vec<f32>>,
    ) -> (Limits, Vec<f32>) {
        let mut shares = vec![1.0; returns.len()];
        if self.clips_targets && self.kind == ValueUnits::Step {
            self.tame(returns, discounts, &mut shares);
            let weights = weights.get_or_insert_with(|| vec![1.0; shares.len()]);
            weights.iter_mut().zip(&shares).for_each(|(weight, share)| *weight *= share * share);
        }
        self.seen.rewards.observe(returns, discounts, |sample| shares[sample] < 1.0);
        let Scale { scale, offset } = self.scale();
        for (reward, &discount) in returns.iter_mut().zip(discounts) {
            *reward = ((f64::from(*reward) - (1.0 - f64::from(discount)) * offset) / scale) as f32;
        }
        let TemperatureConfig { floor, relative_floor, .. } = self.temperature;
        let floor = || (floor.max(relative_floor * self.span()) / scale).max(SMALLEST_ALPHA);
        let alpha = self.seen.fixed_alpha.map_or_else(floor, |fixed| fixed / scale);
        let range =
            self.seen.rewards.value_range.map(|end| ((f64::from(end) - offset) / scale) as f32);
        let value_range = self.clips_targets.then_some(range);
        (Limits { value_range, log_alpha_floor: Some(alpha.ln() as f32) }, shares)
    }

    /// A few wild costs would swamp the gradient, and the critics would learn each by heart. So they
    /// count less until there are enough samples to tell where they come. A rare gain counts in full,
    /// as it may be the goal.
    fn tame(&self, returns: &[f32], discounts: &[f32], shares: &mut [f32]) {
        let spans = (0.1 * (self.seen.rewards.batches() as f64).sqrt()).max(TAME_SPANS);
        let (tame, lowest) =
            ((spans * self.span()) as f32, self.seen.rewards.usual_range()[0] as f32);
        for ((share, &reward), &discount) in shares.iter_mut().zip(returns).zip(discounts) {
            let excess = lowest * (1.0 - discount).max(LEAST_LEAK as f32) - reward;
            if discount > 0.0 && excess > tame && tame > 0.0 {
                *share = tame / excess;
            }
        }
    }

    pub fn scale(&self) -> Scale {
        let (scale, offset) = match self.kind {
            ValueUnits::Task => (1.0, 0.0),
            ValueUnits::Step => {
                // Critics start at the offset. Hope makes them explore, but next to an ending,
                // which is worth what it pays, it would only make them cling to life.
                let (rewards, hope) = (&self.seen.rewards, f64::INFINITY);
                let ([lowest, highest], start) =
                    (rewards.usual_range(), rewards.worth_of_ending().map_or(hope, |_| 0.0));
                (self.span(), start.max(lowest).min(highest))
            }
            ValueUnits::Standard => {
                let Spread { mean, horizon, deviation } = self.seen.rewards.spread();
                let entropy = self.seen.fixed_alpha.unwrap_or(0.0) * self.largest_entropy * horizon;
                (STANDARD_SHARE * deviation.hypot(entropy), mean)
            }
        };
        Scale { scale: if scale > 0.0 { scale } else { 1.0 }, offset }
    }

    /// α in the task's units, given the agent's.
    pub fn temperature(&self, alpha: f32) -> f32 {
        self.seen.fixed_alpha.unwrap_or_else(|| f64::from(alpha) * self.scale().scale) as f32
    }

    /// Goes on from a checkpoint in which the agent has `alpha`. If tuning has been switched off
    /// since, α stays where it stood.
    pub fn restore(&mut self, seen: Seen, alpha: f32) {
        self.seen = seen;
        let standing = self.seen.fixed_alpha.unwrap_or_else(|| self.temperature(alpha).into());
        self.seen.fixed_alpha = (!self.temperature.tuned).then_some(standing);
    }

    /// From the lowest to the highest usual reward of a step.
    fn span(&self) -> f64 {
        let [lowest, highest] = self.seen.rewards.usual_range();
        (highest - lowest) * self.leak
    }
}
