use burn::tensor::{Device, Tensor};
use maxent_loss::temperature_gradient;
use maxent_nets::{download, upload};
use maxent_ops::{Adam, adam_step};

use super::model::optimised_state;
use crate::TemperatureConfig;

/// Keeps `q / α` finite where the entropy never falls to its target.
const SMALLEST_ALPHA: f64 = 1e-8;

pub fn log_floor(floor: f64) -> f32 {
    floor.max(SMALLEST_ALPHA).ln() as f32
}

#[derive(Clone)]
pub struct Temperature {
    log_alpha: Tensor<1>,
    adam: Adam,
    pub tuning: Option<Tuning>,
}

#[derive(Clone, Copy)]
pub struct Tuning {
    target_entropy: f32,
    log_floor: f32,
    pub learning_rate: f32,
}

impl Temperature {
    pub fn new(config: &TemperatureConfig, learning_rate: f32, device: &Device) -> Self {
        let log_alpha = upload(vec![config.initial.ln() as f32], [1], device);
        let tuning = config.tuned.then_some(Tuning {
            target_entropy: config.target_entropy as f32,
            log_floor: log_floor(config.floor),
            learning_rate,
        });
        Self { adam: Adam::new(&log_alpha), log_alpha, tuning }
    }

    pub fn alpha(&self) -> Tensor<1> {
        self.log_alpha.clone().exp()
    }

    pub fn value(&self) -> f32 {
        download(self.alpha())[0]
    }

    /// One step towards the α at which the mean of `entropy` is the target.
    pub fn tune(&mut self, entropy: Tensor<1>, moving_floor: Option<Tensor<1>>) {
        let Some(Tuning { target_entropy, log_floor, learning_rate }) = self.tuning else { return };
        let gradient = temperature_gradient(entropy.mean(), target_entropy);
        adam_step(&mut self.adam, &mut self.log_alpha, gradient, learning_rate, None);
        self.log_alpha.inplace(|log_alpha| match moving_floor {
            Some(floor) => log_alpha.max_pair(floor),
            None => log_alpha.clamp_min(log_floor),
        });
    }

    pub fn state(&mut self) -> [(String, &mut Tensor<1>); 4] {
        optimised_state("log_alpha", &mut self.log_alpha, &mut self.adam)
    }
}

#[cfg(test)]
mod tests {
    use maxent_loss::{categorical_entropy, soft_policy};

    use super::*;

    fn settled(floor: f64) -> f32 {
        let device = Device::default();
        let config = TemperatureConfig {
            initial: 3.0,
            tuned: true,
            floor,
            relative_floor: 0.0,
            target_entropy: 0.5822,
        };
        let mut temperature = Temperature::new(&config, 0.01, &device);
        for _ in 0..1500 {
            let q = upload(vec![0.0, 1.0], [1, 2], &device);
            temperature.tune(categorical_entropy(soft_policy(q, temperature.alpha())), None);
        }
        temperature.value()
    }

    #[test]
    fn alpha_settles_where_the_entropy_meets_its_target_or_at_its_floor() {
        assert!((settled(0.0) - 1.0).abs() < 1e-2);
        assert!((settled(2.0) - 2.0).abs() < 1e-5);
    }
}
