//! Actions of several parts, at a cost that grows with the sum of their choices.
//!
//! The policy draws each part by itself. In each sample one part is *open*: critics are told the
//! choices in the others, and value every choice in that one, as in COMA (Foerster et al. 2018).

use std::f32::consts::FRAC_1_SQRT_2;

use burn::tensor::{Bool, Device, IndexingUpdateOp, Tensor};
use maxent_core::ActionSpace;
use maxent_nets::upload;

use crate::agent::{Choices, Critics, TensorBatch};

/// Rows that say which columns belong to which part. A captured update could not upload them.
#[derive(Clone)]
pub struct Parts {
    /// `[1, parts]`: their numbers, and the columns of their first choices.
    numbers: Tensor<2>,
    starts: Tensor<2>,
    /// `[1, choices]`: the part of each.
    owners: Tensor<2>,
    choices: Choices,
}

impl Parts {
    pub fn new(space: &ActionSpace, choices: Choices, device: &Device) -> Self {
        let row = |values: Vec<usize>| {
            upload(values.iter().map(|&value| value as f32).collect(), [1, values.len()], device)
        };
        let owners =
            space.parts().enumerate().flat_map(|(part, columns)| columns.map(move |_| part));
        Self {
            numbers: row((0..space.dim()).collect()),
            starts: row(space.parts().map(|columns| columns.start).collect()),
            owners: row(owners.collect()),
            choices,
        }
    }

    /// `batch` as one of single choices, those of the open parts, and the `next` probabilities in them.
    pub fn for_critics(&self, batch: &TensorBatch, next: Tensor<2>) -> (TensorBatch, Tensor<2>) {
        let [luck, next_luck] = [&batch.noise, &batch.next_noise].map(uniform);
        let [open, next_open] = [&luck, &next_luck].map(|luck| self.open(luck));
        let next_actions = draw(&self.choices, next.clone(), next_luck);
        let asked = TensorBatch {
            inputs: self.with_others(&batch.inputs, batch.actions.clone(), &open),
            actions: (batch.actions.clone() + self.starts.clone()).gather(1, open.int()),
            next_inputs: self.with_others(&batch.next_inputs, next_actions, &next_open),
            ..batch.clone()
        };
        (asked, next.mask_fill(self.outside(&next_open), 0.0))
    }

    /// The values and `log_probs` of the open parts' choices, with the others drawn from the policy.
    pub fn for_actor(
        &self,
        batch: &TensorBatch,
        critics: &Critics,
        log_probs: Tensor<2>,
    ) -> [Tensor<2>; 2] {
        let luck = uniform(&batch.noise);
        let open = self.open(&luck);
        let drawn = draw(&self.choices, log_probs.clone().without_autodiff().exp(), luck);
        let q = critics.current().forward(self.with_others(&batch.inputs, drawn, &open));
        let outside = self.outside(&open);
        [critics.mix().apply(q).squeeze_dim(0), log_probs]
            .map(|columns| columns.mask_fill(outside.clone(), 0.0))
    }

    /// `[batch, 1]`: a random part. It takes another row's luck, and so tells nothing of this row's.
    fn open(&self, luck: &Tensor<2>) -> Tensor<2> {
        let [_, parts] = luck.dims();
        (luck.clone().narrow(1, 0, 1).roll_dim(1, 0) * parts as f32).floor()
    }

    /// `[batch, choices]`: those of the parts that are not `open`.
    fn outside(&self, open: &Tensor<2>) -> Tensor<2, Bool> {
        (self.owners.clone() - open.clone()).not_equal_scalar(0.0)
    }

    /// The critics' input: `inputs`, and `actions` one-hot but for the `open` part.
    fn with_others(&self, inputs: &Tensor<2>, actions: Tensor<2>, open: &Tensor<2>) -> Tensor<2> {
        let is_told = (self.numbers.clone() - open.clone()).abs().clamp_max(1.0);
        let blank = Tensor::zeros([inputs.dims()[0], self.owners.dims()[1]], &inputs.device());
        let columns = (actions + self.starts.clone()).int();
        Tensor::cat(
            vec![inputs.clone(), blank.scatter(1, columns, is_told, IndexingUpdateOp::Add)],
            1,
        )
    }
}

/// Normal noise as uniform, and safely below 1.
fn uniform(noise: &Option<Tensor<2>>) -> Tensor<2> {
    let noise = noise.clone().expect("a batch for actions of several parts carries noise");
    ((noise * FRAC_1_SQRT_2).erf() * 0.5 + 0.5).clamp(1e-5, 1.0 - 1e-5)
}

/// `[batch, parts]`: in each part, the first choice at which the `probabilities` add up to its `luck`.
fn draw(choices: &Choices, probabilities: Tensor<2>, luck: Tensor<2>) -> Tensor<2> {
    choices.in_each_part(probabilities, |probabilities, group| {
        let ([parts, count], sums) = (group.shape(), probabilities.cumsum(2));
        let luck = luck.clone().narrow(1, group.parts.start, parts).unsqueeze_dim(2);
        let wanted = sums.clone().narrow(2, count - 1, 1) * luck;
        (sums - wanted).lower_scalar(0.0).float().sum_dim(2)
    })
}
