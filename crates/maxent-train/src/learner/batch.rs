use burn::tensor::{Device, Tensor};
use maxent_core::Rng;
use maxent_nets::{InputScaling, upload};
use maxent_replay::Batch;
use serde::{Deserialize, Serialize};

/// All that one update reads, randomness included. See [`Batch`] for the meaning of the fields.
///
/// Inputs are scaled features. Only continuous SAC needs noise, which is standard normal.
#[derive(Clone, Debug)]
pub struct TensorBatch {
    /// `[batch, features]`
    pub inputs: Tensor<2>,
    /// `[batch, action_dim]`, in policy units.
    pub actions: Tensor<2>,
    /// `[batch]`
    pub returns: Tensor<1>,
    /// `[batch, features]`
    pub next_inputs: Tensor<2>,
    /// `[batch]`
    pub discounts: Tensor<1>,
    /// `[batch]`: factors on the critics' losses.
    pub weights: Option<Tensor<1>>,
    /// `[batch, action_dim]`, for the actions at `inputs`.
    pub noise: Option<Tensor<2>>,
    /// `[batch, action_dim]`, for the actions at `next_inputs`.
    pub next_noise: Option<Tensor<2>>,
    /// `[2]`: the lowest and highest value that rewards alone allow, if targets are clipped.
    pub value_range: Option<Tensor<1>>,
    /// The states inside n-step returns, if n is above 1.
    pub passed: Option<PassedStates>,
}

/// The states that n-step returns pass through, each of which earns an entropy bonus.
#[derive(Clone, Debug)]
pub struct PassedStates {
    /// `[(n − 1) · batch, features]`
    pub inputs: Tensor<2>,
    /// `[n − 1, batch]`
    pub discounts: Tensor<2>,
    /// `[(n − 1) · batch, action_dim]`
    pub noise: Option<Tensor<2>>,
}

impl TensorBatch {
    /// Scales a batch from replay and puts it on `device`, with noise drawn from `rng`.
    pub fn new(batch: &Batch, scaling: &InputScaling, rng: &mut Rng, device: &Device) -> Self {
        let PackedBatch { values, shape } = PackedBatch::new(batch, scaling, Some(rng), None);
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
    lengths: [usize; 12],
    rows: usize,
    features: usize,
    action_dim: usize,
}

impl PackedBatch {
    pub fn new(
        batch: &Batch,
        scaling: &InputScaling,
        mut noise: Option<&mut Rng>,
        range: Option<ValueRange>,
    ) -> Self {
        let (rows, action_dim) = (batch.len(), batch.actions.len() / batch.len());
        let mut draw =
            |rows: usize| noise.as_mut().map_or(Vec::new(), |rng| rng.normals(rows * action_dim));
        let parts: [&[f32]; 12] = [
            &scaling.apply(&batch.inputs),
            &batch.actions,
            &batch.returns,
            &scaling.apply(&batch.next_inputs),
            &batch.discounts,
            batch.weights.as_deref().unwrap_or_default(),
            &draw(rows),
            &draw(rows),
            range.as_ref().map_or(&[], |range| &range.0),
            &scaling.apply(&batch.passed_inputs),
            &batch.passed_discounts,
            &draw(batch.passed_discounts.len()),
        ];
        let lengths = parts.map(<[f32]>::len);
        let shape = PackedShape { lengths, rows, features: scaling.feature_dim(), action_dim };
        Self { values: parts.concat(), shape }
    }
}

impl PackedShape {
    pub fn unpack(self, packed: Tensor<1>) -> TensorBatch {
        let Self { lengths, rows, features, action_dim } = self;
        let mut start = 0;
        let parts = lengths.map(|len| {
            start += len;
            (len > 0).then(|| packed.clone().narrow(0, start - len, len))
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

/// The lowest and highest value that the samples seen so far could add up to.
///
/// No value can exceed that of repeating the best sample for ever, `return / (1 − discount)`, nor
/// fall below that of the worst. So the range needs no knowledge of the task's rewards.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ValueRange([f32; 2]);

impl ValueRange {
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
}
