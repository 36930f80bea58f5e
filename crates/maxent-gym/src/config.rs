use std::{path::PathBuf, time::Duration};

use maxent_core::Interrupt;

/// Which Python runs a worker, and how long to wait for it.
#[derive(Clone, Debug, PartialEq)]
pub struct GymConfig {
    /// An interpreter that has Gymnasium. Default: `MAXENT_PYTHON` if it is set, else `python3`.
    pub python: PathBuf,
    /// How long a step, a reset or a batch of rewards may take. Default: 2 minutes.
    pub step_timeout: Duration,
    /// How long importing and building the environment may take. Default: 5 minutes.
    pub start_timeout: Duration,
    /// Once it is raised, a call that takes another second fails.
    pub interrupt: Interrupt,
}

impl Default for GymConfig {
    fn default() -> Self {
        let python = std::env::var_os("MAXENT_PYTHON").filter(|name| !name.is_empty());
        Self {
            python: python.map_or_else(|| "python3".into(), PathBuf::from),
            step_timeout: Duration::from_secs(120),
            start_timeout: Duration::from_secs(300),
            interrupt: Interrupt::default(),
        }
    }
}
