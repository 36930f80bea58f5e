use maxent_core::{AuditError, BoxedError, EnvError, SettingError};

/// Why replay refused a request.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// A setting is out of range.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// An episode can never fit.
    #[error(
        "an episode of {steps} steps is longer than the replay's capacity of {capacity}; \
         raise the capacity or give the task a time limit"
    )]
    EpisodeTooLong {
        /// The episode's length.
        steps: usize,
        /// The replay's capacity.
        capacity: usize,
    },
    /// An episode is empty, does not match the task, or holds a number that is not finite.
    #[error("replay cannot store an episode {0}")]
    BadEpisode(String),
    /// A batch was asked for before the first episode was inserted.
    #[error("replay holds no episode to sample from yet")]
    Empty,
    /// Relabelling is on, but `sample` was given no rule.
    #[error("relabelling needs the task's goal rule; give one, or set `her.strategy` to \"none\"")]
    NoGoalRule,
    /// The goal rule failed, or gave an answer that cannot be used.
    #[error("the task's goal rule failed: {0}")]
    GoalRule(EnvError),
    /// Relabelling by the goal rule would teach another task.
    #[error(transparent)]
    UnsoundRule(AuditError),
    /// The TD errors do not match their picks, or one is not finite.
    #[error("replay cannot record TD errors: {0}")]
    BadTdErrors(String),
    /// The selector failed, or picked steps that are not stored.
    #[error("the replay's selector failed: {0}")]
    Selector(BoxedError),
    /// Writing failed.
    #[error("cannot save the replay: {0}")]
    Save(BoxedError),
    /// Reading failed, or the data is damaged or belongs to another task or selector.
    #[error("cannot restore the replay: {0}")]
    Restore(BoxedError),
}

impl From<AuditError> for ReplayError {
    fn from(error: AuditError) -> Self {
        match error {
            AuditError::Failed(cause) => Self::GoalRule(cause),
            unsound @ AuditError::Unsound(_) => Self::UnsoundRule(unsound),
        }
    }
}
