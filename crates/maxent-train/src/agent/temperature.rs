use burn::tensor::{Device, Tensor};
use maxent_loss::temperature_gradient;
use maxent_nets::upload;
use maxent_ops::{Adam, adam_step};

use super::{State, Turn, model::optimised_state};
use crate::TemperatureConfig;

/// Keeps `q / α` finite where the entropy never falls to its target.
const SMALLEST_ALPHA: f64 = 1e-8;

pub fn log_floor(floor: f64) -> f32 {
    floor.max(SMALLEST_ALPHA).ln() as f32
}

/// The weight α of the entropy bonus, fixed or tuned.
#[derive(Clone)]
pub struct Temperature {
    log_alpha: Tensor<1>,
    adam: Adam,
    config: TemperatureConfig,
}

impl Temperature {
    /// At its initial value.
    pub fn new(config: &TemperatureConfig, device: &Device) -> Self {
        let log_alpha = upload(vec![config.initial.ln() as f32], [1], device);
        Self { adam: Adam::new(&log_alpha), log_alpha, config: config.clone() }
    }

    /// `[1]`
    pub fn alpha(&self) -> Tensor<1> {
        self.log_alpha.clone().exp()
    }

    /// One step towards the α at which the mean of `entropy` is the target, unless α is fixed.
    pub fn tune(&mut self, entropy: Tensor<1>, turn: &Turn) {
        let TemperatureConfig { tuned: true, target_entropy, floor, .. } = self.config else {
            return;
        };
        let gradient = temperature_gradient(entropy.mean(), target_entropy as f32);
        adam_step(&mut self.adam, &mut self.log_alpha, gradient, turn.learning_rate, None);
        self.log_alpha.inplace(|log_alpha| match &turn.batch.log_alpha_floor {
            Some(floor) => log_alpha.max_pair(floor.clone()),
            None => log_alpha.clamp_min(log_floor(floor)),
        });
    }

    /// Its tensors.
    pub fn state(&mut self) -> State<'_> {
        optimised_state("log_alpha", &mut self.log_alpha, &mut self.adam).into()
    }
}
