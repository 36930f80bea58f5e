use burn::tensor::{Device, Tensor};
use maxent_core::Rng;
use maxent_nets::{InputScaling, upload};
use maxent_replay::Batch;

use super::units::Limits;
use crate::{PassedStates, TensorBatch};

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
            limits.value_range.as_ref().map_or(&[], |range| range),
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
