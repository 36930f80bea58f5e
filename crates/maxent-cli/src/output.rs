//! Results go to stdout and everything else to stderr. Neither panics when its pipe has closed.

use std::{
    fmt::Display,
    io::{self, Write},
    sync::LazyLock,
};

use anyhow::Result;
use indicatif::MultiProgress;

/// Where a progress bar goes, so that notes appear above it.
pub static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

pub fn print(text: impl Display) -> Result<()> {
    Ok(writeln!(io::stdout(), "{text}")?)
}

/// Training goes on even if nobody reads about it.
pub fn note(text: impl Display) {
    let _ = BARS.suspend(|| writeln!(io::stderr(), "{text}"));
}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
