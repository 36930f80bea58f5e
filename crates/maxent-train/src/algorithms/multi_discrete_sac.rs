//! Soft actor-critic for an action of several parts, at a cost that grows with the sum of their choices.
//!
//! The policy draws each part by itself. In each sample one part is *open*: critics are told the
//! choices in the others, and value every choice in that one, as in COMA (Foerster et al. 2018).

use std::f32::consts::FRAC_1_SQRT_2;

use burn::tensor::{Bool, Device, IndexingUpdateOp, Tensor};
use maxent_core::ActionSpace;
use maxent_loss::{categorical_entropy, discrete_actor_loss};
use maxent_nets::{AnyNetwork, Head, upload};

use crate::agent::{Agent, Choices, Critics, Model, State, Temperature, TensorBatch, Turn, Update};

#[derive(Clone)]
pub struct MultiDiscreteSac {
    pub actor: Model,
    pub critics: Critics,
    pub temperature: Temperature,
    pub choices: Choices,
    pub parts: Parts,
}

impl Agent for MultiDiscreteSac {
    fn name(&self) -> &'static str {
        "sac"
    }

    fn update(&mut self, turn: &Turn) -> Update {
        let (batch, alpha) = (&turn.batch, self.temperature.begin(turn));
        let (parts, choices) = (&self.parts, &self.choices);
        let [luck, next_luck] = [&batch.noise, &batch.next_noise].map(uniform);
        let [open, next_open] = [&luck, &next_luck].map(|luck| parts.open(luck));

        let at = |inputs| choices.log_probs(&self.actor.current(), inputs);
        let next = at(&batch.next_inputs);
        let passed = batch.passed.as_ref().map(|passed| categorical_entropy(at(&passed.inputs)));
        let bonus = self.temperature.bonus(turn, categorical_entropy(next.clone()), passed);
        let next = next.exp();
        let asked = TensorBatch {
            inputs: parts.with_others(&batch.inputs, batch.actions.clone(), &open),
            actions: (batch.actions.clone() + parts.starts.clone()).gather(1, open.clone().int()),
            next_inputs: parts.with_others(
                &batch.next_inputs,
                draw(choices, next.clone(), next_luck),
                &next_open,
            ),
            ..batch.clone()
        };
        let next = next.mask_fill(parts.outside(&next_open), 0.0);
        let (mut update, _) =
            self.critics.learn_choices(&Turn { batch: asked, ..*turn }, |_| (next, bonus));
        if !turn.steps_policy {
            return update;
        }

        let actor = self.actor.training();
        let log_probs = choices.log_probs(&actor, &batch.inputs);
        let as_it_is = log_probs.clone().without_autodiff();
        let drawn = draw(choices, as_it_is.clone().exp(), luck);
        let q = self.critics.current().forward(parts.with_others(&batch.inputs, drawn, &open));
        let q = self.critics.mix().apply(q).squeeze_dim(0);
        let outside = parts.outside(&open);
        let [q, log_probs] = [q, log_probs].map(|columns| columns.mask_fill(outside.clone(), 0.0));
        let loss = discrete_actor_loss(q, log_probs, alpha);
        update.actor_loss = Some(self.actor.descend(actor, loss.mean(), turn));

        let entropy = update.entropy.insert(categorical_entropy(as_it_is));
        self.temperature.tune(entropy.clone(), turn);
        update
    }

    fn policy(&self) -> AnyNetwork {
        self.actor.current()
    }

    fn policy_to_keep(&self) -> AnyNetwork {
        self.actor.average()
    }

    fn head(&self) -> Head {
        Head::Categorical { temperature: 1.0 }
    }

    fn critics(&self) -> &Critics {
        &self.critics
    }

    fn state(&mut self) -> State<'_> {
        [self.critics.state(), self.actor.state("actor"), self.temperature.state()]
            .into_iter()
            .flatten()
            .collect()
    }

    fn alpha(&self) -> Option<Tensor<1>> {
        Some(self.temperature.alpha())
    }

    fn needs_noise(&self) -> bool {
        true
    }

    fn can_be_captured(&self) -> bool {
        true
    }
}

/// Rows that say which columns belong to which part. A captured update could not upload them.
#[derive(Clone)]
pub struct Parts {
    /// `[1, parts]`: their numbers, and the columns of their first choices.
    numbers: Tensor<2>,
    starts: Tensor<2>,
    /// `[1, choices]`: the part of each.
    owners: Tensor<2>,
}

impl Parts {
    pub fn new(space: &ActionSpace, device: &Device) -> Self {
        let row = |values: Vec<usize>| {
            upload(values.iter().map(|&value| value as f32).collect(), [1, values.len()], device)
        };
        let owners =
            space.parts().enumerate().flat_map(|(part, columns)| columns.map(move |_| part));
        Self {
            numbers: row((0..space.dim()).collect()),
            starts: row(space.parts().map(|columns| columns.start).collect()),
            owners: row(owners.collect()),
        }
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
