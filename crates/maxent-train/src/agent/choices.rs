use std::ops::Range;

use burn::tensor::{Tensor, activation::log_softmax};
use maxent_core::{EnvSpec, EqualParts};
use maxent_nets::AnyNetwork;

/// The score of a choice that must not be made. It is finite, so that its share of an entropy is 0.
const NEVER: f32 = -1e9;

/// The discrete actions of a task as columns of tensors: all choices, part after part.
#[derive(Clone)]
pub struct Choices {
    groups: Vec<EqualParts>,
    /// Where the features hold the mask, unscaled.
    mask: Range<usize>,
    largest_entropy: f64,
}

impl Choices {
    /// Those of `spec`.
    pub fn new(spec: &EnvSpec) -> Self {
        Self {
            groups: spec.actions.equal_parts().collect(),
            mask: spec.mask_columns(),
            largest_entropy: spec.actions.largest_entropy(),
        }
    }

    /// `[batch, choices]` scores, with those that are masked at `inputs` far below all others.
    pub fn masked(&self, scores: Tensor<2>, inputs: &Tensor<2>) -> Tensor<2> {
        self.mask(inputs)
            .into_iter()
            .fold(scores, |scores, mask| scores.mask_fill(mask.lower_scalar(0.5), NEVER))
    }

    /// `[batch, choices]`: the log-probabilities that `actor` gives within each part.
    pub fn log_probs(&self, actor: &AnyNetwork, inputs: &Tensor<2>) -> Tensor<2> {
        let logits = self.masked(actor.forward(inputs.clone()).squeeze_dim(0), inputs);
        match &self.groups[..] {
            [only] if only.parts.len() == 1 => log_softmax(logits, 1),
            _ => self.in_each_part(logits, |logits, _| log_softmax(logits, 2)),
        }
    }

    /// `[batch]`: the share of the largest entropy that the masks at `inputs` leave, if there are any.
    pub fn room(&self, inputs: &Tensor<2>) -> Option<Tensor<1>> {
        let allowed = self.in_each_part(self.mask(inputs)?, |mask, _| mask.sum_dim(2));
        Some(allowed.clamp_min(1.0).log().sum_dim(1).squeeze_dim(1) / self.largest_entropy)
    }

    /// Gives `work` the columns of each group of parts as `[batch, parts, choices]`, and puts its
    /// results end to end.
    pub fn in_each_part(
        &self,
        columns: Tensor<2>,
        work: impl Fn(Tensor<3>, &EqualParts) -> Tensor<3>,
    ) -> Tensor<2> {
        let [rows, _] = columns.dims();
        let of_group = |columns: Tensor<2>, group: &EqualParts| {
            let [parts, choices] = group.shape();
            work(columns.reshape([rows, parts, choices]), group).flatten(1, 2)
        };
        if let [only] = &self.groups[..] {
            return of_group(columns, only);
        }
        let own = |group: &EqualParts| {
            columns.clone().narrow(1, group.choices.start, group.choices.len())
        };
        Tensor::cat(self.groups.iter().map(|group| of_group(own(group), group)).collect(), 1)
    }

    fn mask(&self, inputs: &Tensor<2>) -> Option<Tensor<2>> {
        (!self.mask.is_empty()).then(|| inputs.clone().narrow(1, self.mask.start, self.mask.len()))
    }
}
