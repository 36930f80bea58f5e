use std::{
    fmt,
    fs::{self, File, TryLockError},
    io::ErrorKind,
    ops::Deref,
    path::{Path, PathBuf},
    sync::Once,
};

use anyhow::{Context, Result, bail, ensure};
use maxent_core::sync_if_supported;
use maxent_nets::Policy;
use maxent_report::{EVENTS_FILE, METRICS_FILE, RECORD_FILE, RunRecord, VIDEO_FILE, read_rows};

use crate::{
    BEST_FILE, Backend, CHECKPOINT_FILE, CONFIG_FILE, Lab, POLICY_FILE, REPORT_FILE, text::quoted,
};

const LOCK_FILE: &str = ".lock";

/// A run's directory, which no other process can use while this value lives. The system frees the
/// lock when the process ends, however it does.
pub struct RunDirectory {
    path: PathBuf,
    _lock: File,
}

/// Another process has the directory.
#[derive(Debug)]
pub struct InUse(PathBuf);

impl RunDirectory {
    /// Makes `runs/NAME`, or `runs/NAME-2` and so on if that exists.
    pub fn numbered(name: &str, lab: &Lab) -> Result<Self> {
        let runs = Path::new("runs");
        fs::create_dir_all(runs).context("cannot create runs/; choose a directory with --out")?;
        let mut path = runs.join(slug(name));
        for number in 2.. {
            match fs::create_dir(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    path = runs.join(format!("{}-{number}", slug(name)));
                }
                // `lock` tries again, and reports any other failure.
                _ => break,
            }
        }
        Self::lock(path, lab)
    }

    /// Takes `path` for a new run, unless that would overwrite anything.
    pub fn for_new_run(path: PathBuf, lab: &Lab) -> Result<Self> {
        let directory = Self::lock(path, lab)?;
        directory.refuse_to_overwrite()?;
        Ok(directory)
    }

    /// Refuses a directory in which a new run would replace any file.
    pub fn refuse_to_overwrite(&self) -> Result<()> {
        let (shown, typed) = (self.display(), quoted(self));
        if self.checkpoint().exists() || self.join(RECORD_FILE).exists() {
            bail!(
                "{shown} holds another run; go on with `maxent resume {typed}`, or choose another --out"
            );
        }
        for name in [
            CONFIG_FILE,
            POLICY_FILE,
            BEST_FILE,
            METRICS_FILE,
            EVENTS_FILE,
            VIDEO_FILE,
            REPORT_FILE,
        ] {
            ensure!(
                !self.join(name).exists(),
                "{shown} already holds a {name}; choose another --out"
            );
        }
        Ok(())
    }

    /// Takes the directory of a run that has started.
    pub fn of_existing_run(path: PathBuf, lab: &Lab) -> Result<Self> {
        let shown = path.display();
        ensure!(
            holds_run(&path),
            "{shown} holds no run: it has no {CHECKPOINT_FILE} or {CONFIG_FILE}"
        );
        Self::lock(path, lab)
    }

    /// Takes `path`, whatever it holds, and creates it if need be.
    pub fn lock(path: PathBuf, lab: &Lab) -> Result<Self> {
        let lock = fs::create_dir_all(&path).and_then(|()| File::create(path.join(LOCK_FILE)));
        let lock = lock.with_context(|| format!("cannot write to {}", path.display()))?;
        static NO_LOCKS: Once = Once::new();
        static NO_SYNC: Once = Once::new();
        let shown = path.display();
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Err(InUse(path).into()),
            Err(TryLockError::Error(error)) => NO_LOCKS.call_once(|| {
                lab.note(format_args!(
                    "note: {shown} cannot be locked ({error}), so nothing stops a second process \
                     from using the same run"
                ));
            }),
        }
        if matches!(sync_if_supported(&lock), Ok(false)) {
            NO_SYNC.call_once(|| {
                lab.note(format_args!(
                    "note: the file system of {shown} cannot sync, so a power cut or a lost server \
                     may cost the latest files"
                ));
            });
        }
        Ok(Self { path, _lock: lock })
    }

    /// Whether it holds anything that a new run would overwrite.
    pub fn holds_run(&self) -> bool {
        holds_run(self)
    }

    /// Refuses to go on from a checkpoint of these steps, or from none, if the other files show
    /// that the run has been saved further on.
    pub fn refuse_to_go_back(&self, checkpoint_steps: Option<u64>) -> Result<()> {
        let (shown, typed) = (self.display(), quoted(self));
        let (policy_path, record) =
            (self.join(POLICY_FILE), RunRecord::load(&**self).unwrap_or_default());
        let Some(steps) = checkpoint_steps else {
            ensure!(
                !(policy_path.exists()
                    || self.join(BEST_FILE).exists()
                    || record.finished
                    || record.saved_steps > 0),
                "{shown} has been trained, but its {CHECKPOINT_FILE} is missing, and starting over \
                 would replace its policy and metrics. Put the checkpoint back, or train anew with \
                 `maxent train --config {typed}/{CONFIG_FILE}`"
            );
            return Ok(());
        };
        let mut furthest = record.saved_steps;
        if record.finished {
            furthest =
                read_rows(&**self).iter().flatten().map(|row| row.steps).fold(furthest, u64::max);
        }
        if policy_path.exists() {
            let origin = Policy::origin_in(policy_path, &Backend::Cpu.device()?);
            let origin =
                origin.context("move the policy away, and the checkpoint will give a new one")?;
            furthest = origin.map_or(furthest, |origin| origin.steps.max(furthest));
        }
        ensure!(
            furthest <= steps,
            "{shown} was saved at step {furthest}, but its {CHECKPOINT_FILE} is from step {steps}, \
             and going on would replace the later policy and metrics. To go on from there, copy \
             the checkpoint to a new directory and resume that"
        );
        Ok(())
    }

    pub fn checkpoint(&self) -> PathBuf {
        self.join(CHECKPOINT_FILE)
    }
}

fn holds_run(path: &Path) -> bool {
    [CHECKPOINT_FILE, CONFIG_FILE, POLICY_FILE, RECORD_FILE]
        .iter()
        .any(|name| path.join(name).exists())
}

/// `name` as one harmless component of a path.
pub fn slug(name: &str) -> String {
    let words =
        name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-")
}

impl Deref for RunDirectory {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.path
    }
}

impl fmt::Display for InUse {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} is in use by another maxent process", self.0.display())
    }
}

impl std::error::Error for InUse {}
