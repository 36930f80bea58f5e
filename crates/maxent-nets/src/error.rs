use std::{io, path::PathBuf};

/// Why a policy could not be built, used, saved or loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PolicyError {
    /// The network does not fit the task.
    #[error("{0}")]
    Mismatch(String),
    /// The observations have the wrong size, or are not finite.
    #[error("{0}")]
    Input(String),
    /// The network's output is not finite.
    #[error("the policy network gave NaN or an infinity")]
    NotFinite,
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A file is not a policy that this version can read.
    #[error("{} {reason}", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// Only the built-in network can be exported.
    #[error("only a policy on the built-in network can be exported to ONNX")]
    CustomNetwork,
    /// Values were asked of a policy that holds no critics.
    #[error(
        "this policy holds no critics: they were your own modules, or it has format 1, which a resume mends"
    )]
    NoCritics,
}
