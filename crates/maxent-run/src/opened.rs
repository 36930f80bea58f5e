//! What takes long to open, and may serve the next request too.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use maxent_train::{Checkpoint, Task};

use crate::{CHECKPOINT_FILE, Lab, Setup};

/// The latest task and the latest run to start from, each with what it was opened for.
#[derive(Default)]
pub struct Opened {
    pub task: Option<(Setup, Task)>,
    pub trained: Option<(PathBuf, Checkpoint)>,
}

impl Opened {
    pub fn take_task(&mut self, lab: &Lab, setup: &Setup) -> Result<Task> {
        let same = self.task.take().filter(|(own, _)| own.check_same_task(setup).is_ok());
        same.map_or_else(|| lab.make_task(setup, false), |(_, task)| Ok(task))
    }

    /// The checkpoint at `path`, which is its file or its run's directory.
    pub fn take_trained(&mut self, path: &Path) -> Result<Checkpoint> {
        if let Some((_, trained)) = self.trained.take().filter(|(own, _)| own == path) {
            return Ok(trained);
        }
        let file = if path.is_file() { path.into() } else { path.join(CHECKPOINT_FILE) };
        Checkpoint::open(file).with_context(|| {
            format!("`from` needs the directory of a run that has its {CHECKPOINT_FILE}, since a policy alone cannot train on")
        })
    }
}
