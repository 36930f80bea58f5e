/// A failure of an environment, with its cause in words.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct EnvError(String);

impl EnvError {
    /// An error with this message.
    pub fn new(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }
}
