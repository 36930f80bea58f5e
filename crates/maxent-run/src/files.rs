//! The names of a run's files, and reading and writing them.

use std::{fs, io::Write, path::Path};

use anyhow::{Context, Result, ensure};
use maxent_core::write_atomically;

/// A run's settings.
pub const CONFIG_FILE: &str = "config.toml";
/// Its latest policy.
pub const POLICY_FILE: &str = "policy.safetensors";
/// The policy that did best in an evaluation.
pub const BEST_FILE: &str = "best.safetensors";
/// All that it needs to go on.
pub const CHECKPOINT_FILE: &str = "checkpoint.maxent";
/// Its page.
pub const REPORT_FILE: &str = "report.html";

/// Replaces the file at `path` all at once.
pub fn write_file(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_atomically(path, |file| file.write_all(contents.as_ref()))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Refuses to overwrite a file of another kind, so that a slip cannot cost a policy or a config.
pub fn check_kind(path: &Path, extension: &str) -> Result<()> {
    let same_kind = path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension));
    ensure!(
        same_kind || !path.exists(),
        "{} exists and is not an .{extension} file",
        path.display()
    );
    Ok(())
}

pub fn read_toml<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let text =
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    toml::from_str(&text).with_context(|| path.display().to_string())
}
