use maxent_core::{SettingError, require_within};
use serde::{Deserialize, Serialize};

use crate::HerConfig;

const MAX_CAPACITY: usize = 2_000_000_000;
pub(crate) const MAX_N_STEP: usize = 1000;

/// The settings of a [`Replay`](crate::Replay).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReplayConfig {
    /// The most steps kept. Memory is taken as they arrive.
    pub capacity: usize,
    /// The discount.
    pub gamma: f64,
    /// The most steps whose rewards one sample sums.
    pub n_step: usize,
    /// Relabelling.
    pub her: HerConfig,
}

impl Default for ReplayConfig {
    fn default() -> Self {
        Self { capacity: 1_000_000, gamma: 0.99, n_step: 1, her: HerConfig::default() }
    }
}

impl ReplayConfig {
    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<(), SettingError> {
        require_within("capacity", self.capacity, 1..=MAX_CAPACITY)?;
        require_within("gamma", self.gamma, 0.0..=1.0)?;
        require_within("n_step", self.n_step, 1..=MAX_N_STEP)?;
        self.her.check()
    }
}
