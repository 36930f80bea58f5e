use burn::tensor::{Device, Tensor};
use maxent_core::EnvSpec;
use maxent_loss::temperature_gradient;
use maxent_nets::upload;
use maxent_ops::{Adam, adam_step};

use super::{
    Bonus, Choices, State, Turn,
    model::{optimised_state, overwrite},
};
use crate::TemperatureConfig;

/// The weight α of the entropy bonus, fixed or tuned, in the critics' units.
#[derive(Clone)]
pub struct Temperature {
    log_alpha: Tensor<1>,
    adam: Adam,
    config: TemperatureConfig,
    choices: Choices,
}

impl Temperature {
    /// At its initial value.
    pub fn new(config: &TemperatureConfig, spec: &EnvSpec, device: &Device) -> Self {
        let log_alpha = upload(vec![config.initial.ln() as f32], [1], device);
        Self {
            adam: Adam::new(&log_alpha),
            log_alpha,
            config: config.clone(),
            choices: Choices::new(spec),
        }
    }

    /// `[1]`: α as the latest update left it.
    pub fn alpha(&self) -> Tensor<1> {
        self.log_alpha.clone().exp()
    }

    /// `[1]`: α for this update. One that is fixed in the task's units moves with the critics'.
    pub fn begin(&mut self, turn: &Turn) -> Tensor<1> {
        if let Some(fixed) = turn.batch.log_alpha_floor.clone().filter(|_| !self.config.tuned) {
            overwrite(&mut self.log_alpha, fixed);
        }
        self.alpha()
    }

    /// What a soft target earns for the entropies at the next and the passed states.
    pub fn bonus(&self, turn: &Turn, next: Tensor<1>, passed: Option<Tensor<1>>) -> Bonus {
        let TemperatureConfig { tuned, centred, target_entropy, .. } = self.config;
        let paid = |entropy: Tensor<1>, inputs| {
            if tuned && centred { self.unmasked(entropy, inputs) - target_entropy } else { entropy }
        };
        let passed = passed.zip(turn.batch.passed.as_ref());
        Bonus {
            alpha: self.alpha(),
            next: paid(next, &turn.batch.next_inputs),
            passed: passed.map(|(entropy, states)| paid(entropy, &states.inputs)),
        }
    }

    /// A mask lowers the target as it lowers the largest entropy. This adds what it takes off.
    fn unmasked(&self, entropy: Tensor<1>, inputs: &Tensor<2>) -> Tensor<1> {
        match self.choices.room(inputs) {
            Some(room) => entropy - (room - 1.0) * self.config.target_entropy,
            None => entropy,
        }
    }

    /// One step towards the α at which the mean of `entropy` is the target, unless α is fixed.
    pub fn tune(&mut self, entropy: Tensor<1>, turn: &Turn) {
        if !self.config.tuned {
            return;
        }
        let entropy = self.unmasked(entropy, &turn.batch.inputs).mean();
        let gradient = temperature_gradient(entropy, self.config.target_entropy as f32);
        adam_step(&mut self.adam, &mut self.log_alpha, gradient, turn.learning_rate, None);
        if let Some(floor) = turn.batch.log_alpha_floor.clone() {
            self.log_alpha.inplace(|log_alpha| log_alpha.max_pair(floor));
        }
    }

    /// Its tensors.
    pub fn state(&mut self) -> State<'_> {
        optimised_state("log_alpha", &mut self.log_alpha, &mut self.adam).into()
    }
}
