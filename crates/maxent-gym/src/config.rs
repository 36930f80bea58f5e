use std::{path::PathBuf, time::Duration};

use maxent_core::Interrupt;

use crate::{EnvOptions, setup::find_python};

/// Which Python runs a worker, how it makes the environment, and how long to wait for it.
#[derive(Clone, Debug, PartialEq)]
pub struct GymConfig {
    /// An interpreter that has Gymnasium. Default: `MAXENT_PYTHON`, an active virtual environment,
    /// the one from [`set_up_python`](crate::set_up_python), or `python3`.
    pub python: PathBuf,
    /// The environment's arguments and wrappers.
    pub env: EnvOptions,
    /// Whether it is made so that it can [render](maxent_core::Env::render).
    pub renders: bool,
    /// How long a step, a reset or a batch of rewards may take. Default: 2 minutes.
    pub step_timeout: Duration,
    /// How long importing and building the environment may take. Default: 5 minutes.
    pub start_timeout: Duration,
    /// Once it is raised, a call that takes another second fails.
    pub interrupt: Interrupt,
}

impl Default for GymConfig {
    fn default() -> Self {
        Self {
            python: find_python(),
            env: EnvOptions::default(),
            renders: false,
            step_timeout: Duration::from_secs(120),
            start_timeout: Duration::from_secs(300),
            interrupt: Interrupt::default(),
        }
    }
}
