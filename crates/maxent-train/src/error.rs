use std::{io, path::PathBuf};

use maxent_core::{EnvError, SettingError};
use maxent_density::DensityError;
use maxent_nets::PolicyError;
use maxent_replay::ReplayError;

/// Why training could not start or go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TrainError {
    /// A setting is not allowed.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// An environment failed, or gave something unusable.
    #[error(transparent)]
    Env(#[from] EnvError),
    /// Replay refused an episode or a batch.
    #[error(transparent)]
    Replay(#[from] ReplayError),
    /// The density could not be set up.
    #[error(transparent)]
    Density(#[from] DensityError),
    /// The policy could not act.
    #[error(transparent)]
    Policy(#[from] PolicyError),
    /// A network, a policy or a checkpoint does not fit the task.
    #[error("{0}")]
    Mismatch(String),
    /// The settings ask for more memory than the machine has.
    #[error(
        "this needs about {:.2} GiB of memory and may have {:.2}; {advice}",
        gibibytes(*needed),
        gibibytes(*available)
    )]
    Memory {
        /// The estimate, in bytes.
        needed: f64,
        /// The least of the machine's memory and the limits on this process, in bytes.
        available: f64,
        /// What takes the most, and which settings to lower.
        advice: &'static str,
    },
    /// Learning gave NaN or an infinity.
    #[error("learning diverged by update {updates}: {what} is not finite; try a lower `lr`")]
    Diverged {
        /// Where it showed.
        what: &'static str,
        /// The updates so far.
        updates: u64,
    },
    /// Only the first episode of each environment lasted.
    #[error(
        "every episode after the first has ended on its first step, so something outlives `reset`; \
         make it clear the task's step counter and flags"
    )]
    BrokenReset,
    /// An evaluation was left early, at the request of an [`Interrupt`](maxent_core::Interrupt).
    #[error("the evaluation was interrupted")]
    Interrupted,
    /// An earlier error left the trainer in the middle of a step.
    #[error("the trainer stopped with an error; go on from its last checkpoint")]
    Stopped,
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A file is not a checkpoint that this version can read.
    #[error("{} {reason}", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
}

impl TrainError {
    /// Whether the task failed, and not the learner, so that the trainer can still be saved. The
    /// resumed run drops the episode that failed.
    pub fn is_from_task(&self) -> bool {
        matches!(self, Self::Env(_) | Self::Replay(ReplayError::GoalRule(_)))
    }
}

fn gibibytes(bytes: f64) -> f64 {
    bytes / f64::from(1 << 30)
}
