//! Taking up the run in a directory, in whatever state its files are.

use anyhow::{Context, Result, ensure};
use maxent::{Checkpoint, Trainer, train::Change};

use super::{CHECKPOINT_FILE, CONFIG_FILE, RunDirectory};
use crate::{
    machine::Machine,
    settings::{Settings, SettingsFile},
};

pub struct Resumed {
    pub trainer: Trainer,
    pub settings: Settings,
    /// How the settings differ from the checkpoint's.
    pub changes: Vec<Change>,
}

/// The trainer at the run's checkpoint, or at its start if it has never been saved. Its settings
/// are the checkpoint's, then those of config.toml, then what `change` makes of them.
pub fn resume(
    directory: &RunDirectory,
    machine: &Machine,
    change: impl Fn(&mut Settings) -> Result<()>,
) -> Result<Resumed> {
    let (config_path, checkpoint_path) = (directory.join(CONFIG_FILE), directory.checkpoint());
    if !checkpoint_path.exists() {
        directory.refuse_to_go_back(None)?;
        let (task, settings) = SettingsFile::read(&config_path)?.start(machine, change)?;
        let trainer = settings.trainer(task, machine)?;
        return Ok(Resumed { trainer, settings, changes: Vec::new() });
    }
    let mut checkpoint = Checkpoint::open(checkpoint_path)?;
    directory.refuse_to_go_back(Some(checkpoint.steps()))?;

    let mut settings = Settings::of_checkpoint(&checkpoint);
    if config_path.exists() {
        let mut apply = || {
            let file = SettingsFile::read(&config_path)?;
            let (named, saved) = (file.task()?, checkpoint.task());
            ensure!(named == saved, "a run cannot change its `task` from {saved} to {named}");
            file.replace(&mut settings)
        };
        apply().with_context(|| {
            format!(
                "mend {CONFIG_FILE}, or remove it to go on with the settings in {CHECKPOINT_FILE}"
            )
        })?;
    }
    change(&mut settings)?;
    let changes = checkpoint.reconfigure(settings.config.clone())?;
    let (task, device) = (machine.task(&settings.task)?, machine.device(settings.device)?);
    Ok(Resumed { trainer: Trainer::resume(task, checkpoint, &device)?, settings, changes })
}
