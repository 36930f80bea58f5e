use burn::tensor::{Device, Tensor};
use maxent_core::Rng;
use maxent_nets::{InputScaling, upload};
use maxent_replay::Batch;
use serde::{Deserialize, Serialize};

use crate::{Config, PassedStates, TemperatureConfig, TensorBatch, agent::log_floor};

impl TensorBatch {
    /// Scales a batch from replay and puts it on `device`, with noise drawn from `rng`.
    pub fn new(batch: &Batch, scaling: &InputScaling, rng: &mut Rng, device: &Device) -> Self {
        let PackedBatch { values, shape } =
            PackedBatch::new(batch, scaling, Some(rng), Limits::default());
        let len = values.len();
        shape.unpack(upload(values, [len], device))
    }
}

/// A batch as one array, so that it reaches a GPU in one transfer.
pub struct PackedBatch {
    pub values: Vec<f32>,
    pub shape: PackedShape,
}

/// The length of each part of a [`PackedBatch`], in the order of [`PackedBatch::new`].
#[derive(Clone, Copy, PartialEq)]
pub struct PackedShape {
    lengths: [usize; 13],
    pub rows: usize,
    features: usize,
    action_dim: usize,
}

impl PackedBatch {
    pub fn new(
        batch: &Batch,
        scaling: &InputScaling,
        mut noise: Option<&mut Rng>,
        limits: Limits,
    ) -> Self {
        let (rows, action_dim) = (batch.len(), batch.actions.len() / batch.len());
        let mut draw =
            |rows: usize| noise.as_mut().map_or(Vec::new(), |rng| rng.normals(rows * action_dim));
        let parts: [&[f32]; 13] = [
            &scaling.apply(&batch.inputs),
            &batch.actions,
            &batch.returns,
            &scaling.apply(&batch.next_inputs),
            &batch.discounts,
            batch.weights.as_deref().unwrap_or_default(),
            &draw(rows),
            &draw(rows),
            limits.value_range.as_ref().map_or(&[], |range| &range.0),
            limits.log_alpha_floor.as_slice(),
            &scaling.apply(&batch.passed_inputs),
            &batch.passed_discounts,
            &draw(batch.passed_discounts.len()),
        ];
        let lengths = parts.map(<[f32]>::len);
        let shape = PackedShape { lengths, rows, features: scaling.feature_dim(), action_dim };
        let mut values = Vec::with_capacity(lengths.map(padded).iter().sum());
        for part in parts {
            values.extend_from_slice(part);
            values.resize(padded(values.len()), 0.0);
        }
        Self { values, shape }
    }
}

/// Burn takes a part of a GPU buffer without copying it if it starts and ends on such a boundary.
fn padded(len: usize) -> usize {
    len.next_multiple_of(64)
}

impl PackedShape {
    pub fn unpack(self, packed: Tensor<1>) -> TensorBatch {
        let Self { lengths, rows, features, action_dim } = self;
        let mut start = 0;
        let parts = lengths.map(|len| {
            let part = (len > 0).then(|| packed.clone().narrow(0, start, len));
            start += padded(len);
            part
        });
        let [
            inputs,
            actions,
            returns,
            next_inputs,
            discounts,
            weights,
            noise,
            next_noise,
            value_range,
            log_alpha_floor,
            passed_inputs,
            passed_discounts,
            passed_noise,
        ] = parts;
        let matrix = |part: Option<Tensor<1>>, width: usize| {
            part.map(|part| part.reshape([-1, width as i64]))
        };
        let present = "a batch has at least one row";
        TensorBatch {
            inputs: matrix(inputs, features).expect(present),
            actions: matrix(actions, action_dim).expect(present),
            returns: returns.expect(present),
            next_inputs: matrix(next_inputs, features).expect(present),
            discounts: discounts.expect(present),
            weights,
            noise: matrix(noise, action_dim),
            next_noise: matrix(next_noise, action_dim),
            value_range,
            log_alpha_floor,
            passed: (matrix(passed_inputs, features).zip(matrix(passed_discounts, rows))).map(
                |(inputs, discounts)| PassedStates {
                    inputs,
                    discounts,
                    noise: matrix(passed_noise, action_dim),
                },
            ),
        }
    }
}

/// What the rewards so far imply for one update.
#[derive(Clone, Copy, Default)]
pub struct Limits {
    value_range: Option<ValueRange>,
    log_alpha_floor: Option<f32>,
}

/// The lowest and highest value that the samples seen so far could add up to.
///
/// No value can exceed that of repeating the best sample for ever, `return / (1 − discount)`, nor
/// fall below that of the worst. So the range needs no knowledge of the task's rewards.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ValueRange([f32; 2]);

impl ValueRange {
    pub fn limits(self, config: &Config) -> Limits {
        let [lowest, highest] = self.0.map(f64::from);
        let span = (highest - lowest) * (1.0 - config.gamma);
        // In steps of an eighth of an octave, so that rounding in f32 leaves a span of 1 at 1.
        let span = ((8.0 * span.log2()).round() / 8.0).exp2();
        let TemperatureConfig { floor, relative_floor, .. } = config.temperature;
        Limits {
            value_range: config.clip_targets.then_some(self),
            log_alpha_floor: (relative_floor > 0.0)
                .then(|| log_floor(floor.max(relative_floor * span))),
        }
    }

    pub fn widen(&mut self, batch: &Batch) {
        const UNBOUNDED: f32 = 1e30;
        let [lowest, highest] = &mut self.0;
        for (reward, discount) in batch.returns.iter().zip(&batch.discounts) {
            // 0 / 0 at γ = 1 is NaN, which `min` and `max` pass over.
            let for_ever = (reward / (1.0 - discount)).clamp(-UNBOUNDED, UNBOUNDED);
            (*lowest, *highest) = (lowest.min(for_ever), highest.max(for_ever));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_value_range_follows_the_rewards_whatever_their_sign() {
        let range_of = |returns: &[f32], discounts: &[f32]| {
            let mut range = ValueRange::default();
            range.widen(&Batch {
                returns: returns.into(),
                discounts: discounts.into(),
                ..Batch::default()
            });
            range.0
        };
        assert_eq!(range_of(&[-1.0, 0.0], &[0.75, 0.75]), [-4.0, 0.0]);
        assert_eq!(range_of(&[0.0, 1.0, -3.0], &[0.75, 0.75, 0.0]), [-3.0, 4.0]);
        assert_eq!(range_of(&[0.0, -1.0], &[1.0, 1.0]), [-1e30, 0.0]);
    }

    #[test]
    fn the_temperature_floor_follows_the_span_of_the_rewards() {
        let actions = maxent_core::ActionSpace::unit_box(1);
        let spec = maxent_core::EnvSpec { state_dim: 1, goal_dim: 1, actions, max_steps: None };
        let mut config = Config::for_spec(&spec);
        config.apply_toml("gamma = 0.75\ntemperature.relative_floor = 0.1").unwrap();
        let floor = |range| ValueRange(range).limits(&config).log_alpha_floor.unwrap();
        assert_eq!(floor([-4.000001, 0.0]), log_floor(0.1));
        assert_eq!(floor([0.0, 1.0]), log_floor(0.025));
        assert_eq!(floor([0.0, 0.0]), log_floor(0.0));
    }
}
