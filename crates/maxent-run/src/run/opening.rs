//! Starting a run in a directory, or taking one up in whatever state its files are.

use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use anyhow::{Context, Result, bail, ensure};
use maxent_report::RunRecord;
use maxent_train::{Change, Checkpoint, Trainer};

use super::{Outcome, Run, RunDirectory};
use crate::{CHECKPOINT_FILE, CONFIG_FILE, Lab, Request, Settings, Setup, opened::Opened};

impl Lab {
    /// Trains the run that `request` asks for in `dir`, to its end. If it is there already it goes on,
    /// with any larger budget, so a program that was stopped can simply be run again.
    pub fn train(&self, dir: impl AsRef<Path>, request: &Request) -> Result<Outcome> {
        let (started, mut opened) = (Instant::now(), Opened::default());
        let settings = self.settle(request, &mut opened)?;
        let directory = RunDirectory::lock(dir.as_ref().into(), self)?;
        self.as_planned(directory, opened, &settings, settings.variant(), started)?.train()
    }

    /// Starts a run in `dir`, unless that would overwrite anything, or else in a new one under `runs/`.
    pub fn start(&self, dir: Option<PathBuf>, request: &Request) -> Result<Run<'_>> {
        let (started, mut opened) = (Instant::now(), Opened::default());
        let settings = self.settle(request, &mut opened)?;
        let trainer = self.trainer(opened, &settings)?;
        let directory = match dir {
            Some(path) => RunDirectory::for_new_run(path, self)?,
            None => RunDirectory::numbered(&settings.setup.task, self)?,
        };
        Run::new(self, trainer, directory, settings.variant(), settings.setup, started)
    }

    /// Takes up the run in `dir`. Its settings are its checkpoint's, then those of its config.toml,
    /// then `changes`.
    pub fn resume(&self, dir: impl AsRef<Path>, changes: &Request) -> Result<Run<'_>> {
        let started = Instant::now();
        ensure!(!changes.sets("from"), "`from` is for a new run: `maxent train --from DIR`");
        ensure!(
            !changes.sets("demos"),
            "`demos` is for a new run: `maxent train --from DIR --demos DATASET`"
        );
        let directory = RunDirectory::of_existing_run(dir.as_ref().into(), self)?;
        let (mut trainer, settings, changed) =
            self.reopen(&directory, Opened::default(), |Settings { setup, config }| {
                let asked = changes.changed(setup.clone())?;
                asked.check_same_task(&setup)?;
                Ok(Settings { setup: asked, config: changes.applied_to(config)? })
            })?;
        if changes.sets("steps") {
            trainer.set_budget(settings.config.steps)?;
        }
        let variant = RunRecord::load(&*directory)
            .map_or_else(|_| settings.variant(), |record| record.variant);
        let run = Run::new(self, trainer, directory, variant, settings.setup, started)?;
        changed.iter().for_each(|change| self.note(format_args!("Changed {change}")));
        Ok(run)
    }

    /// Starts the `planned` run, or takes it up if `directory` holds it.
    pub(crate) fn as_planned(
        &self,
        directory: RunDirectory,
        opened: Opened,
        planned: &Settings,
        variant: String,
        started: Instant,
    ) -> Result<Run<'_>> {
        let trainer = if directory.holds_run() {
            self.reopen(&directory, opened, |stored| follow_plan(stored, planned))?.0
        } else {
            directory.refuse_to_overwrite()?;
            self.trainer(opened, planned)?
        };
        Run::new(self, trainer, directory, variant, planned.setup.clone(), started)
    }

    /// The trainer at the run's checkpoint, or at its start if it has never been saved, with its
    /// settings after `change` and how those differ from the checkpoint's.
    fn reopen(
        &self,
        directory: &RunDirectory,
        mut opened: Opened,
        change: impl FnOnce(Settings) -> Result<Settings>,
    ) -> Result<(Trainer, Settings, Vec<Change>)> {
        if !directory.checkpoint().exists() {
            directory.refuse_to_go_back(None)?;
            let request = Request::default().file(directory.join(CONFIG_FILE))?;
            let settings = change(self.settle(&request, &mut opened)?)?;
            return Ok((self.trainer(opened, &settings)?, settings, Vec::new()));
        }
        let mut checkpoint = Checkpoint::open(directory.checkpoint())?;
        directory.refuse_to_go_back(Some(checkpoint.steps()))?;

        let mut settings = Settings::of_checkpoint(&checkpoint)?;
        if directory.join(CONFIG_FILE).exists() {
            settings = as_edited(directory, &settings).with_context(|| {
                format!("mend {CONFIG_FILE}, or remove it to go on with the settings in {CHECKPOINT_FILE}")
            })?;
        }
        let settings = change(settings)?;
        let changes = checkpoint.reconfigure(settings.config.clone())?;
        let task = opened.take_task(self, &settings.setup)?;
        let trainer = self.builder(task, settings.setup.device)?.resume(checkpoint)?;
        ensure!(
            settings.setup.demos.is_none() || !trainer.replay().demonstrations().is_empty(),
            "a run that has started cannot take `demos`; remove that from {CONFIG_FILE}, or use `maxent train --from DIR --demos DATASET`"
        );
        Ok((trainer, settings, changes))
    }
}

/// The `saved` settings as the run's config.toml has them now. What it lacks stays, but for the aims.
fn as_edited(directory: &RunDirectory, saved: &Settings) -> Result<Settings> {
    let (file, mut config) =
        (Request::default().file(directory.join(CONFIG_FILE))?, saved.config.clone());
    let setup = file.setup()?;
    setup.check_same_task(&saved.setup)?;
    config.drop_aims();
    Ok(Settings { setup, config: file.applied_to(config)? })
}

/// Needs neither the task nor the checkpoint, which may have been removed to save space.
pub fn is_finished_as_planned(directory: &RunDirectory, planned: &Settings) -> bool {
    RunRecord::load(&**directory).is_ok_and(|record| record.finished)
        && as_edited(directory, planned).is_ok_and(|stored| {
            stored.config.steps == planned.config.steps && follow_plan(stored, planned).is_ok()
        })
}

/// Gives a run that has started the planned budget and device, and refuses any other change.
fn follow_plan(Settings { setup, mut config }: Settings, planned: &Settings) -> Result<Settings> {
    planned.setup.check_same_task(&setup)?;
    config.steps = planned.config.steps;
    // A plan that leaves a setting to us has no quarrel with what it came to.
    let changes = planned.config.changes_from(&config).into_iter();
    let mut changes =
        changes.filter(|change| change.after != "\"auto\"").map(|change| change.to_string());
    let sources = [
        ("`from`", setup.from != planned.setup.from),
        ("`demos`", setup.demos != planned.setup.demos),
    ];
    let source = sources.into_iter().find_map(|(name, differs)| differs.then(|| name.into()));
    if let Some(change) = changes.next().or(source) {
        bail!(
            "it was started with other settings, and this would change {change}; undo that, rename \
             the variant or choose another directory"
        );
    }
    Ok(Settings { setup: Setup { device: planned.setup.device, ..setup }, config })
}
