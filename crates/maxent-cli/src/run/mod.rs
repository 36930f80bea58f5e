//! A run on disk: a trainer driven to its end, with logs, checkpoints and a report.

mod directory;
mod interrupt;
mod progress;
mod record;

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
pub use directory::{CONFIG_FILE, InUse, POLICY_FILE, RunDirectory, slug};
pub use interrupt::Interrupt;
use maxent::{Backend, Checkpoint, Evaluation, Trainer, train::Metrics};
use maxent_report::{RunLog, RunRecord};
pub use progress::Progress;

use crate::{
    output::{note, quoted, write_file},
    report,
    settings::{Settings, read_toml, take_device},
};

const CHECKPOINT_EVERY: Duration = Duration::from_secs(60);
/// By default, saving takes at most one part in this many of a run's time.
const TRAINING_PER_SAVING: u32 = 20;
const STEPS_PER_ROW: u64 = 1000;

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
        // The config comes first: with it alone, `resume` can start the run over.
        write_file(&directory.join(CONFIG_FILE), &settings_of(&trainer, device).to_toml())?;
        let log = RunLog::open(&*directory, trainer.steps())?;
        let seconds_before = log.last_row().map_or(0.0, |row| row.seconds);
        let run = Self { trainer, directory, device, variant, log, started, seconds_before };
        run.record().save(&*run.directory)?;
        Ok(run)
    }

    /// Takes up the run in `directory` at its checkpoint, or at its start if it has none.
    pub fn resume(
        directory: RunDirectory,
        device: Option<Backend>,
        budget: Option<&str>,
        variant: Option<String>,
        started: Instant,
    ) -> Result<Self> {
        let config_path = directory.join(CONFIG_FILE);
        let device = match device {
            Some(device) => device,
            None if config_path.exists() => {
                take_device(&mut read_toml(&config_path)?)?.unwrap_or_default()
            }
            None => Backend::default(),
        };
        let mut trainer = if directory.checkpoint().exists() {
            let checkpoint = Checkpoint::open(directory.checkpoint())?;
            Trainer::resume(maxent::task(checkpoint.task())?, checkpoint, &device.device()?)?
        } else {
            let (task, settings) = Settings::load(&config_path)?;
            Trainer::new(task, settings.config, &device.device()?)?
        };
        if trainer.inexact_resumes() > 0 {
            note(
                "note: the environment did not repeat its saved episode, which was cut short; \
                 the resume is not exact",
            );
        }
        if let Some(budget) = budget {
            let mut config = trainer.config().clone();
            config.set("steps", budget)?;
            let (wanted, taken) = (config.steps, trainer.steps());
            let enough = wanted + config.envs as u64 > taken;
            anyhow::ensure!(
                enough,
                "--steps {wanted} is a total, and the run has already taken {taken}"
            );
            trainer.set_budget(wanted)?;
        }
        let variant = variant.or_else(|| Some(RunRecord::load(&*directory).ok()?.variant));
        let variant = variant.unwrap_or_else(|| settings_of(&trainer, device).variant());
        Self::new(trainer, directory, device, variant, started)
    }

    /// Trains until the run is finished or interrupted, then saves it and writes its report.
    pub fn drive(
        &mut self,
        progress: &mut Progress,
        interrupt: &Interrupt,
        checkpoint_every: Option<Duration>,
    ) -> Result<Outcome> {
        let mut evaluation = None;
        let (mut saved, mut saving_took) = (Instant::now(), Duration::ZERO);
        while !self.trainer.is_finished() && interrupt.exit_code().is_none() {
            let before = self.trainer.steps();
            evaluation = self.trainer.step().with_context(|| self.stopped_at(before))?;
            if evaluation.is_some() || before / STEPS_PER_ROW < self.trainer.steps() / STEPS_PER_ROW
            {
                self.log_row(evaluation.as_ref())?;
            }
            progress.show(&self.trainer, evaluation.as_ref());
            let interval =
                checkpoint_every.unwrap_or(CHECKPOINT_EVERY.max(saving_took * TRAINING_PER_SAVING));
            if saved.elapsed() >= interval {
                let saving = Instant::now();
                self.save()?;
                (saved, saving_took) = (Instant::now(), saving.elapsed());
            }
        }
        progress.clear();
        self.save()?;

        let finished = self.trainer.is_finished();
        let mut record =
            RunRecord { finished, goals: record::goals(&self.trainer), ..self.record() };
        if finished {
            evaluation = Some(evaluation.map_or_else(|| self.trainer.evaluate(), Ok)?);
            record.animation = record::animation(&mut self.trainer)?;
        }
        record.save(&*self.directory)?;
        report::write_run_page(&self.directory, None)?;
        let evaluation = evaluation.filter(|_| finished);
        Ok(Outcome { metrics: self.trainer.metrics(), seconds: self.seconds(), evaluation })
    }

    fn save(&mut self) -> Result<()> {
        // A resumed run reads the time so far from the row at its checkpoint.
        if self.log.last_row().map_or(0, |row| row.steps) < self.trainer.steps() {
            self.log_row(None)?;
        }
        self.log.sync()?;
        let failed = "cannot save the run; any earlier checkpoint is intact";
        self.trainer.save(self.directory.checkpoint()).context(failed)?;
        Ok(self.trainer.policy()?.save(self.directory.join(POLICY_FILE))?)
    }

    fn log_row(&mut self, evaluation: Option<&Evaluation>) -> Result<()> {
        Ok(self.log.append(&record::row(&self.trainer, evaluation, self.seconds()))?)
    }

    fn seconds(&self) -> f64 {
        self.seconds_before + self.started.elapsed().as_secs_f64()
    }

    fn record(&self) -> RunRecord {
        RunRecord {
            task: self.trainer.task().name().into(),
            variant: self.variant.clone(),
            seed: self.trainer.config().seed,
            device: self.device.to_string(),
            settings: settings_of(&self.trainer, self.device).to_toml(),
            ..RunRecord::default()
        }
    }

    fn stopped_at(&self, steps: u64) -> String {
        let kept = format!(" (the last checkpoint is kept in {})", quoted(&self.directory));
        let kept = if self.directory.checkpoint().exists() { &kept } else { "" };
        format!("training stopped at step {steps}{kept}")
    }
}

pub fn settings_of(trainer: &Trainer, device: Backend) -> Settings {
    Settings { task: trainer.task().name().into(), device, config: trainer.config().clone() }
}
