mod changes;
mod check;
mod defaults;
mod eval;
mod overlay;

pub use changes::Change;
pub(crate) use defaults::default_time_limit;
pub use eval::{EvalConfig, SuccessAt};
use maxent_density::MixtureConfig;
use maxent_loss::CriticMix;
use maxent_nets::Activation;
use maxent_ops::Precision;
use maxent_replay::{HerConfig, MepConfig, PerConfig, ReplayConfig};
pub use overlay::{ConfigError, typed_value};
use serde::{Deserialize, Serialize};

const LONGEST_TIME_LIMIT: usize = 1_000_000_000;

/// Every setting of a run. Start from [`Config::for_spec`] or a preset, and change what you need.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// The learner.
    pub algo: Algorithm,
    /// How replay picks steps.
    pub replay: ReplayKind,
    /// The source of all randomness.
    pub seed: u64,
    /// The budget of environment steps, over all environments.
    pub steps: u64,
    /// Stop at the first evaluation that reaches this success rate.
    pub until_success: Option<f64>,
    /// Stop at the first evaluation that reaches this mean return.
    pub until_return: Option<f64>,
    /// Environments stepped side by side.
    pub envs: usize,
    /// The task's time limit: the step at which an episode is truncated.
    pub time_limit: usize,
    /// Steps of random actions before learning starts.
    pub warmup_steps: u64,
    /// Updates for each environment step; it may be a fraction.
    pub updates_per_step: f64,
    /// The widths of the hidden layers, in the policy and in each critic.
    pub hidden: Vec<usize>,
    /// What follows each hidden layer.
    #[serde(default)]
    pub activation: Activation,
    /// Whether critics have a layer norm in each hidden layer.
    pub layer_norm: bool,
    /// Whether they otherwise have a batch norm, over the present and the next steps together.
    #[serde(default)]
    pub batch_norm: bool,
    /// Whether the policy has a layer norm in each hidden layer.
    #[serde(default)]
    pub policy_norm: bool,
    /// Whether the weights into each hidden unit that a norm follows are kept at a length of 1.
    #[serde(default)]
    pub unit_weights: bool,
    /// The values over which critics learn a distribution; 1 learns the mean alone.
    #[serde(default = "one")]
    pub atoms: usize,
    /// The number of critics.
    pub critics: usize,
    /// How their estimates become one.
    pub critic_mix: CriticMix,
    /// Whether inputs are standardised by running statistics.
    pub normalize: bool,
    /// Whether that holds in any unit and despite rare wild readings, in place of a floor and a clip.
    #[serde(default)]
    pub robust_inputs: bool,
    /// The units in which critics learn values.
    #[serde(default)]
    pub value_units: ValueUnits,
    /// Whether networks also see desired − achieved goal.
    pub goal_offset: bool,
    /// Of the matrix products in updates. A run replaces `Auto` by what it takes.
    #[serde(default)]
    pub precision: Precision,
    /// Updates from one reading of the learner to the next. In between, actions come from the policy as
    /// it was last read, and errors wait to reach replay. 0 means 20 on a GPU, and otherwise 1.
    #[serde(default = "one")]
    pub read_every: u64,
    /// Samples in each update.
    pub batch: usize,
    /// Adam's learning rate, for the networks and the temperature.
    pub lr: f64,
    /// The updates after which that rate falls as 1 / √updates; 0 keeps it.
    #[serde(default)]
    pub lr_falls_after: u64,
    /// The share of it that is left at the end of the budget, to which it falls in a line; 1 keeps it.
    #[serde(default = "one")]
    pub lr_falls_to: f64,
    /// The discount.
    pub gamma: f64,
    /// The most rewards that one target sums before it bootstraps.
    pub n_step: usize,
    /// The share of the way that target networks move in one Polyak step.
    pub tau: f64,
    /// Updates from one Polyak step to the next.
    pub target_every: u64,
    /// Updates from one step of the policy to the next.
    #[serde(default = "one")]
    pub policy_every: u64,
    /// The Polyak step of the average of SAC's policy, which is evaluated and saved; 1 for none.
    #[serde(default = "one")]
    pub policy_tau: f64,
    /// Whether targets are clipped to the values that the rewards seen so far allow.
    pub clip_targets: bool,
    /// The weight of the mean squared action in DDPG's actor loss.
    pub action_penalty: f64,
    /// The most steps that replay keeps.
    pub capacity: usize,
    /// In a run that starts from another, what each step of that one's replay counts beside a new one.
    #[serde(default = "usual_inheritance")]
    pub inheritance: f64,
    /// What each demonstrated step counts beside a new one. They make up at most half of a batch.
    #[serde(default = "usual_demo_weight")]
    pub demo_weight: f64,
    /// The weight of the entropy bonus.
    pub temperature: TemperatureConfig,
    /// Randomness beyond the policy's own.
    pub exploration: ExplorationConfig,
    /// When and how the policy is evaluated.
    pub eval: EvalConfig,
    /// Hindsight relabelling.
    pub her: HerConfig,
    /// MEP's priorities, if `replay` is `mep` or `mep-per`.
    pub mep: MepConfig,
    /// MEP's density.
    pub density: MixtureConfig,
    /// PER's priorities, if `replay` is `per` or `mep-per`.
    pub per: PerConfig,
}

fn usual_inheritance() -> f64 {
    0.05
}

fn usual_demo_weight() -> f64 {
    4.0
}

fn one<T: From<u8>>() -> T {
    1.into()
}

/// The units in which critics learn. Every choice has the same best policy for a fixed α.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ValueUnits {
    /// The task's own.
    #[default]
    Task,
    /// Those in which values have a mean of 0, and lie within ±5.
    Standard,
    /// Those in which the rewards of a step usually span 1.
    Step,
}

/// The learners.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Algorithm {
    /// Soft actor-critic, for continuous or discrete actions.
    Sac,
    /// Deep deterministic policy gradient, for continuous actions.
    Ddpg,
    /// Soft Q-learning, for discrete actions.
    SoftQ,
}

/// The built-in ways to pick steps from replay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ReplayKind {
    /// Every step alike.
    Uniform,
    /// Rare trajectories of achieved goals more often.
    Mep,
    /// Steps with a large TD error more often.
    Per,
    /// Both: the steps with a large TD error among those that MEP proposes.
    MepPer,
}

impl ReplayKind {
    /// Whether it ranks trajectories by a density.
    pub fn uses_mep(self) -> bool {
        matches!(self, Self::Mep | Self::MepPer)
    }
}

/// The temperature α. DDPG has none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct TemperatureConfig {
    /// A fixed α, in the task's units; or where a tuned one starts, in `value_units`.
    pub initial: f64,
    /// Whether α follows `target_entropy`.
    pub tuned: bool,
    /// Tuning never takes α below this.
    pub floor: f64,
    /// Nor below this share of the span of the usual rewards for each step: the range of values that
    /// they allow, times 1 − γ. Rewards of −1 and 0 span 1, and a single final reward of 1 spans 1 − γ.
    pub relative_floor: f64,
    /// The entropy that tuning aims at, in nats, with continuous actions scaled to [−1, 1].
    pub target_entropy: f64,
    /// Whether a tuned α pays only for the entropy above that, so that it does not pay for staying alive.
    #[serde(default)]
    pub centred: bool,
}

/// Randomness in the actions taken, beyond the policy's own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ExplorationConfig {
    /// The share of actions that are uniformly random.
    pub random_share: f64,
    /// The standard deviation of DDPG's action noise, with actions scaled to [−1, 1].
    pub noise: f64,
    /// The correlation, from one step to the next, of continuous noise and of warm-up actions.
    pub persistence: f64,
    /// Whether training pursues rare achieved goals while the task's own lie beyond all that has been
    /// achieved. It takes hindsight.
    #[serde(default)]
    pub choose_goals: bool,
}

impl Config {
    /// Drops `until_success` and `until_return`, so that only the budget ends the run.
    pub fn drop_aims(&mut self) {
        (self.until_success, self.until_return) = (None, None);
    }

    /// The updates that the whole budget gives.
    pub(crate) fn planned_updates(&self) -> f64 {
        let steps = self.steps.next_multiple_of(self.envs as u64);
        steps.saturating_sub(self.warmup_steps) as f64 * self.updates_per_step
    }

    pub(crate) fn replay_config(&self) -> ReplayConfig {
        let Self { capacity, gamma, n_step, .. } = *self;
        ReplayConfig { capacity, gamma, n_step, her: self.her.clone() }
    }
}
