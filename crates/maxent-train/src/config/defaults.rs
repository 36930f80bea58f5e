//! The settings that a task gets from its spaces alone.

use burn::tensor::Device;
use maxent_core::{ActionSpace, EnvSpec};
use maxent_density::MixtureConfig;
use maxent_loss::CriticMix;
use maxent_nets::Activation;
use maxent_ops::Precision;
use maxent_replay::{HerConfig, HerStrategy, MepConfig, PerConfig};

use super::{
    Algorithm, Config, EvalConfig, ExplorationConfig, LONGEST_TIME_LIMIT, ReplayKind,
    TemperatureConfig, ValueUnits,
};

/// Where episodes are cut in a task that states no limit of its own.
const FALLBACK_TIME_LIMIT: usize = 10_000;
/// With fewer continuous actions, plain critics learn as soon and more finely.
const FEWEST_ACTIONS_FOR_DISTRIBUTIONS: usize = 3;
/// Smaller layers and batches spend too little of their time in matrix products to gain from bf16.
const SMALLEST_BF16_LAYER: usize = 64;
const SMALLEST_BF16_BATCH: usize = 32;

/// The time limit of a run that sets none.
pub(crate) fn default_time_limit(spec: &EnvSpec) -> usize {
    spec.max_steps.unwrap_or(FALLBACK_TIME_LIMIT).min(LONGEST_TIME_LIMIT)
}

impl Config {
    /// Sound settings for any task, from its spaces alone.
    pub fn for_spec(spec: &EnvSpec) -> Self {
        let plain = Self::plain(spec);
        match spec.actions.counts() {
            _ if spec.has_goals() => plain.for_goals(spec),
            [_, ..] => {
                let temperature = TemperatureConfig { centred: true, ..plain.temperature };
                Self { tau: 0.04, temperature, ..plain }
            }
            _ if spec.actions.dim() >= FEWEST_ACTIONS_FOR_DISTRIBUTIONS => plain.distributional(),
            _ => plain,
        }
    }

    /// What `precision` comes to on `device`.
    pub(crate) fn precision_on(&self, device: &Device) -> Precision {
        let gains = self.hidden.iter().any(|&width| width >= SMALLEST_BF16_LAYER)
            && self.batch >= SMALLEST_BF16_BATCH
            && Precision::gains_from_bf16(device);
        match self.precision {
            Precision::Auto if gains => Precision::Bf16,
            Precision::Auto => Precision::F32,
            chosen => chosen,
        }
    }

    fn plain(spec: &EnvSpec) -> Self {
        let (numbers, target_entropy) = match spec.actions {
            ActionSpace::Continuous(_) => (spec.actions.dim(), -(spec.actions.dim() as f64)),
            _ => (0, 0.5 * spec.actions.largest_entropy()),
        };
        let width = if spec.input_dim() <= 48 && numbers <= 4 { 128 } else { 256 };
        Self {
            algo: Algorithm::Sac,
            replay: ReplayKind::Uniform,
            seed: 0,
            steps: 100_000,
            until_success: None,
            until_return: None,
            envs: 1,
            time_limit: default_time_limit(spec),
            warmup_steps: 1000,
            updates_per_step: 1.0,
            hidden: vec![width; 2],
            activation: Activation::Relu,
            layer_norm: true,
            batch_norm: false,
            policy_norm: false,
            unit_weights: false,
            atoms: 1,
            critics: 2,
            critic_mix: CriticMix::Min,
            normalize: true,
            robust_inputs: true,
            value_units: ValueUnits::Step,
            goal_offset: true,
            precision: Precision::Auto,
            read_every: 0,
            batch: 256,
            lr: 1e-3,
            lr_falls_after: 0,
            lr_falls_to: 1.0,
            gamma: 0.99,
            n_step: 1,
            tau: 0.01,
            target_every: 1,
            policy_every: 1,
            policy_tau: 0.004,
            clip_targets: false,
            action_penalty: 0.1,
            capacity: 1_000_000,
            inheritance: super::usual_inheritance(),
            demo_weight: super::usual_demo_weight(),
            temperature: TemperatureConfig {
                initial: 0.1,
                tuned: true,
                floor: 0.0,
                relative_floor: 0.0,
                target_entropy,
                centred: false,
            },
            exploration: ExplorationConfig {
                random_share: 0.0,
                noise: 0.2,
                persistence: 0.0,
                choose_goals: false,
            },
            eval: EvalConfig::default(),
            her: HerConfig { strategy: HerStrategy::None, ..HerConfig::default() },
            mep: MepConfig::default(),
            density: MixtureConfig::default(),
            per: PerConfig::default(),
        }
    }

    fn distributional(self) -> Self {
        let target_entropy = 0.5 * self.temperature.target_entropy;
        Self {
            layer_norm: false,
            batch_norm: true,
            policy_norm: true,
            unit_weights: true,
            atoms: 101,
            value_units: ValueUnits::Standard,
            batch: 128,
            lr: 2e-3,
            lr_falls_after: 10_000,
            tau: 0.03,
            policy_every: 2,
            temperature: TemperatureConfig { initial: 0.01, target_entropy, ..self.temperature },
            ..self
        }
    }

    fn for_goals(self, spec: &EnvSpec) -> Self {
        let horizon = spec.max_steps.unwrap_or(100) as f64;
        Self {
            replay: ReplayKind::MepPer,
            critic_mix: CriticMix::Mean,
            gamma: ((1.0 - 2.5 / horizon).clamp(0.9, 0.99) * 1e3).round() / 1e3,
            tau: 0.05,
            policy_tau: 1.0,
            clip_targets: true,
            temperature: TemperatureConfig { relative_floor: 0.02, ..self.temperature },
            exploration: ExplorationConfig {
                random_share: 0.1,
                choose_goals: true,
                ..self.exploration
            },
            her: HerConfig {
                strategy: HerStrategy::Future,
                hindsight_share: 0.5,
                task_goal_share: 0.3,
            },
            ..self
        }
    }
}
