use std::io;
use std::path::{Path, PathBuf};

/// The result of reading or writing a run's files.
pub type Result<T, E = ReportError> = std::result::Result<T, E>;

/// A file of a run could not be used. The message names the file and the cause.
#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    /// The file system refused a read.
    #[error("cannot read {}: {cause}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What the file system said.
        cause: io::Error,
    },
    /// The file system refused a write.
    #[error("cannot write {}: {cause}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// What the file system said.
        cause: io::Error,
    },
    /// The file does not hold what it should.
    #[error("{}: {problem}", path.display())]
    Contents {
        /// The file.
        path: PathBuf,
        /// What is wrong, and where.
        problem: String,
    },
}

impl ReportError {
    pub(crate) fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Write { path: path.into(), cause }
    }

    pub(crate) fn contents(path: &Path, problem: impl ToString) -> Self {
        Self::Contents { path: path.into(), problem: problem.to_string() }
    }
}

/// The text of a file, without the byte-order mark that some editors add.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let bytes =
        std::fs::read(path).map_err(|cause| ReportError::Read { path: path.into(), cause })?;
    let mut text = String::from_utf8(bytes)
        .map_err(|_| ReportError::contents(path, "this is not UTF-8 text; save it as UTF-8"))?;
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}
