//! A run on disk: a trainer driven to its end, with logs, checkpoints and a report.

mod directory;
mod progress;
mod record;
mod resume;

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
pub use directory::{CHECKPOINT_FILE, CONFIG_FILE, InUse, POLICY_FILE, RunDirectory, slug};
use maxent::{Backend, Evaluation, TrainError, Trainer, core::Interrupt, train::Metrics};
use maxent_report::{RunLog, RunRecord};
pub use progress::Progress;
pub use resume::{Resumed, resume};

use crate::{
    output::{quoted, write_file},
    report,
    settings::Settings,
};

const CHECKPOINT_EVERY: Duration = Duration::from_secs(60);
/// By default, saving takes at most one part in this many of a run's time.
const TRAINING_PER_SAVING: u32 = 20;
const STEPS_PER_ROW: u64 = 1000;
const EPISODES_SHOWN: usize = 4;

pub struct Run {
    pub trainer: Trainer,
    pub directory: RunDirectory,
    device: Backend,
    variant: String,
    log: RunLog,
    started: Instant,
    seconds_before: f64,
}

pub struct Outcome {
    pub metrics: Metrics,
    pub seconds: f64,
    /// `None` if the run was interrupted.
    pub evaluation: Option<Evaluation>,
}

impl Run {
    /// Takes up `trainer` in `directory`, dropping any logged rows that lie beyond it.
    pub fn new(
        trainer: Trainer,
        directory: RunDirectory,
        device: Backend,
        variant: String,
        started: Instant,
    ) -> Result<Self> {
        let settings = settings_of(&trainer, device).to_toml();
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
        let run = Self { trainer, directory, device, variant, log, started, seconds_before };
        run.record().save(&*run.directory)?;
        Ok(run)
    }

    /// Trains until the run is finished or interrupted, then saves it and writes its report.
    pub fn drive(
        &mut self,
        progress: &mut Progress,
        interrupt: &Interrupt,
        checkpoint_every: Option<Duration>,
    ) -> Result<Outcome> {
        self.trainer.set_interrupt(interrupt.clone());
        let trained = self.train(progress, interrupt, checkpoint_every);
        progress.clear();
        match trained? {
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
        Ok(Outcome { metrics: self.trainer.metrics(), seconds: self.seconds(), evaluation })
    }

    /// The outer error is the directory's, and the inner one the trainer's.
    fn train(
        &mut self,
        progress: &mut Progress,
        interrupt: &Interrupt,
        checkpoint_every: Option<Duration>,
    ) -> Result<Result<(), TrainError>> {
        let (mut saved, mut saving_took) = (Instant::now(), Duration::ZERO);
        progress.show(&self.trainer, None, self.seconds());
        while !self.trainer.is_finished() && !interrupt.is_raised() {
            let before = self.trainer.steps();
            let evaluation = match self.trainer.step() {
                Ok(evaluation) => evaluation,
                Err(error) => return Ok(Err(error)),
            };
            if evaluation.is_some() || before / STEPS_PER_ROW < self.trainer.steps() / STEPS_PER_ROW
            {
                self.log_row(evaluation.as_ref())?;
            }
            progress.show(&self.trainer, evaluation.as_ref(), self.seconds());
            let interval =
                checkpoint_every.unwrap_or(CHECKPOINT_EVERY.max(saving_took * TRAINING_PER_SAVING));
            if saved.elapsed() >= interval {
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
            device: self.device.to_string(),
            settings: settings_of(&self.trainer, self.device).to_toml(),
            saved_steps: self.trainer.steps(),
            ..RunRecord::default()
        }
    }
}

fn settings_of(trainer: &Trainer, device: Backend) -> Settings {
    Settings { task: trainer.task().name().into(), device, config: trainer.config().clone() }
}
