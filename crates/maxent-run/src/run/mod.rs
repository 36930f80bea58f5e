//! A run on disk: a trainer driven to its end, with logs, checkpoints and a report.

mod directory;
mod opening;
mod record;

use std::{
    collections::HashSet,
    mem::discriminant,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
pub use directory::{InUse, RunDirectory, slug};
use maxent_report::{RunLog, RunRecord};
use maxent_train::{Evaluation, Metrics, TrainError, Trainer};
pub use opening::is_finished_as_planned;

use crate::{
    BEST_FILE, CONFIG_FILE, Lab, POLICY_FILE, Settings, Setup, report, text::quoted, write_file,
};

const CHECKPOINT_EVERY: Duration = Duration::from_secs(60);
/// By default, saving takes at most one part in this many of a run's time.
const TRAINING_PER_SAVING: u32 = 20;
const STEPS_PER_ROW: u64 = 1000;
const EPISODES_SHOWN: usize = 4;

/// A trainer in its directory, which no other process can use meanwhile.
pub struct Run<'lab> {
    lab: &'lab Lab,
    trainer: Trainer,
    directory: RunDirectory,
    setup: Setup,
    variant: String,
    log: RunLog,
    started: Instant,
    seconds_before: f64,
    /// What stands before its warnings, to tell it from other runs.
    pub(crate) label: String,
}

/// How a run ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// Its directory.
    pub dir: PathBuf,
    /// Where it stands.
    pub metrics: Metrics,
    /// Its time, summed over resumes.
    pub seconds: f64,
    /// Its last evaluation; `None` if it was interrupted.
    pub evaluation: Option<Evaluation>,
}

impl Outcome {
    /// The file of its best policy.
    pub fn best(&self) -> PathBuf {
        self.dir.join(BEST_FILE)
    }
}

impl<'lab> Run<'lab> {
    /// Takes up `trainer` in `directory`, dropping any logged rows that lie beyond it.
    fn new(
        lab: &'lab Lab,
        trainer: Trainer,
        directory: RunDirectory,
        variant: String,
        setup: Setup,
        started: Instant,
    ) -> Result<Self> {
        let settings =
            Settings { setup: setup.clone(), config: trainer.config().clone() }.to_toml();
        let write_config = || write_file(&directory.join(CONFIG_FILE), &settings);
        if !directory.holds_run() {
            // With the config alone, `resume` can start the run over.
            write_config()?;
        }
        let mut log = RunLog::open(&*directory, trainer.steps())?;
        let seconds_before = log.last_row().map_or(0.0, |row| row.seconds);
        if trainer.is_evaluation_due() {
            // The row of this step is written again, with its evaluation.
            log = RunLog::open(&*directory, trainer.steps() - 1)?;
        }
        // From here on, a new budget or setting holds however the process ends.
        write_config()?;
        let label = String::new();
        let run =
            Self { lab, trainer, directory, setup, variant, log, started, seconds_before, label };
        run.record().save(&*run.directory)?;
        Ok(run)
    }

    /// Its trainer.
    pub fn trainer(&self) -> &Trainer {
        &self.trainer
    }

    /// Its directory.
    pub fn dir(&self) -> &Path {
        &self.directory
    }

    /// Its settings.
    pub fn settings(&self) -> Settings {
        Settings { setup: self.setup.clone(), config: self.trainer.config().clone() }
    }

    /// Trains until the run is finished or [interrupted](Lab::interrupt), then saves it and writes its
    /// report.
    pub fn train(&mut self) -> Result<Outcome> {
        self.train_watched(|_, _, _| {})
    }

    /// Like [`train`](Self::train). After each step, `watch` gets the trainer, any evaluation and the
    /// seconds so far.
    pub fn train_watched(
        &mut self,
        watch: impl FnMut(&Trainer, Option<&Evaluation>, f64),
    ) -> Result<Outcome> {
        let interrupt = self.lab.interrupt();
        self.trainer.set_interrupt(interrupt.clone());
        match self.step_and_log(watch)? {
            Ok(()) => self.save()?,
            // A task that was too slow to finish its step after a signal.
            Err(error) if error.is_from_task() && interrupt.is_raised() => self.save()?,
            Err(error) => return Err(self.stop(error)),
        }

        let mut record = RunRecord { goals: record::goals(&self.trainer), ..self.record() };
        let mut evaluation = None;
        if self.trainer.is_finished() {
            let results = self
                .trainer
                .train()
                .and_then(|last| Ok((last, self.trainer.film(EPISODES_SHOWN)?)));
            match results {
                Ok((last, film)) => (evaluation, record.animation) = (Some(last), film),
                Err(_) if interrupt.is_raised() => {}
                Err(error) => return Err(error.into()),
            }
        }
        RunRecord { finished: evaluation.is_some(), ..record }.save(&*self.directory)?;
        report::write_run_page(&self.directory, None)?;
        let (dir, metrics) = (self.dir().into(), self.trainer.metrics());
        Ok(Outcome { dir, metrics, seconds: self.seconds(), evaluation })
    }

    /// The outer error is the directory's, and the inner one the trainer's.
    fn step_and_log(
        &mut self,
        mut watch: impl FnMut(&Trainer, Option<&Evaluation>, f64),
    ) -> Result<Result<(), TrainError>> {
        let (mut saved, mut saving_took, mut warned) =
            (Instant::now(), Duration::ZERO, HashSet::new());
        let mut warn = |run: &Self| {
            let new = run
                .trainer
                .warnings()
                .into_iter()
                .filter(|warning| warned.insert(discriminant(warning)));
            new.for_each(|warning| run.lab.note(format_args!("{}note: {warning}", run.label)));
        };
        warn(self);
        while !self.trainer.is_finished() && !self.lab.interrupt().is_raised() {
            let before = self.trainer.steps();
            let evaluation = match self.trainer.step() {
                Ok(evaluation) => evaluation,
                Err(error) => return Ok(Err(error)),
            };
            if evaluation.is_some() || before / STEPS_PER_ROW < self.trainer.steps() / STEPS_PER_ROW
            {
                self.log_row(evaluation.as_ref())?;
            }
            watch(&self.trainer, evaluation.as_ref(), self.seconds());
            warn(self);
            let usual = CHECKPOINT_EVERY.max(saving_took * TRAINING_PER_SAVING);
            if saved.elapsed() >= self.lab.checkpoint_every.unwrap_or(usual) {
                let saving = Instant::now();
                self.save()?;
                (saved, saving_took) = (Instant::now(), saving.elapsed());
            }
        }
        Ok(Ok(()))
    }

    /// Saves what `error` has left sound, and adds how to go on.
    fn stop(&mut self, error: TrainError) -> anyhow::Error {
        let (steps, resume) =
            (self.trainer.steps(), format!("maxent resume {}", quoted(&self.directory)));
        let way_on = match &error {
            _ if error.is_from_task() && steps > 0 && self.save().is_ok() => {
                format!("it is saved, and `{resume}` goes on with another episode")
            }
            TrainError::Diverged { .. } => {
                format!(
                    "`{resume} --set lr={:e}` goes on from its last save",
                    self.trainer.config().lr / 10.0
                )
            }
            _ => "any earlier checkpoint is kept".into(),
        };
        anyhow::Error::from(error).context(format!("training stopped at step {steps} ({way_on})"))
    }

    /// The checkpoint comes first, so that no other file is ever ahead of it.
    fn save(&mut self) -> Result<()> {
        // A resumed run reads the time so far from the row at its checkpoint.
        if self.log.last_row().map_or(0, |row| row.steps) < self.trainer.steps() {
            self.log_row(None)?;
        }
        self.log.sync()?;
        let failed = "cannot save the run; any earlier checkpoint is intact";
        self.trainer.save(self.directory.checkpoint()).context(failed)?;
        self.trainer.policy()?.save(self.directory.join(POLICY_FILE))?;
        if let Some(best) = self.trainer.best_policy_bytes() {
            write_file(&self.directory.join(BEST_FILE), best)?;
        }
        Ok(self.record().save(&*self.directory)?)
    }

    fn log_row(&mut self, evaluation: Option<&Evaluation>) -> Result<()> {
        Ok(self.log.append(&record::row(&self.trainer, evaluation, self.seconds()))?)
    }

    fn seconds(&self) -> f64 {
        self.seconds_before + self.started.elapsed().as_secs_f64()
    }

    /// The record of a run that has just been saved, taken up or started.
    fn record(&self) -> RunRecord {
        RunRecord {
            task: self.trainer.task().name().into(),
            variant: self.variant.clone(),
            seed: self.trainer.config().seed,
            device: self.setup.device.to_string(),
            settings: self.settings().to_toml(),
            saved_steps: self.trainer.steps(),
            ..RunRecord::default()
        }
    }
}
