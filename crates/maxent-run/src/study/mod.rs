//! Many runs side by side, which can be stopped and taken up again.

mod grid;
mod plan;
mod shard;

use std::{
    num::NonZero,
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread,
    time::Instant,
};

use anyhow::Result;
use maxent_report::RECORD_FILE;
use maxent_train::{check_memory, memory_needed};
use plan::{Plan, PlannedRun};
pub use shard::Shard;

use crate::{
    InUse, Lab, REPORT_FILE, Report,
    opened::Opened,
    report::write_comparison,
    run::{RunDirectory, is_finished_as_planned},
    text::{describe, score},
};

/// How a study, or a shard of it, ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StudyOutcome {
    /// Its directory.
    pub dir: PathBuf,
    /// How many runs it has.
    pub runs: usize,
    /// How many of them failed. Their errors are among the lab's notes.
    pub failures: usize,
    /// The comparison, unless it was interrupted or is a shard.
    pub report: Option<Report>,
}

impl Lab {
    /// Does the runs that the study in `file` asks for and that are not finished, one on each core, and
    /// compares them. They go in `out`, or else under `runs/`.
    pub fn study(
        &self,
        file: &Path,
        out: Option<PathBuf>,
        shard: Option<Shard>,
    ) -> Result<StudyOutcome> {
        let plan = Plan::read(file, self)?;
        let dir =
            out.unwrap_or_else(|| Path::new("runs").join(file.file_stem().unwrap_or_default()));
        let Shard { index, count } = shard.unwrap_or(Shard { index: 0, count: 1 });
        let share: Vec<_> = plan.runs.iter().skip(index).step_by(count).collect();
        let failures = self.side_by_side(&share, &dir)?;

        let started = plan.runs.iter().map(|run| dir.join(&run.path));
        let started: Vec<_> = started.filter(|dir| dir.join(RECORD_FILE).exists()).collect();
        let compares = shard.is_none() && !started.is_empty() && !self.interrupt().is_raised();
        let report =
            compares.then(|| write_comparison(&started, plan.success_rate, &dir.join(REPORT_FILE)));
        Ok(StudyOutcome { runs: share.len(), failures, report: report.transpose()?, dir })
    }

    /// Says how many failed.
    fn side_by_side(&self, runs: &[&PlannedRun], out: &Path) -> Result<usize> {
        let cores = self.threads.or(thread::available_parallelism().ok()).map_or(1, NonZero::get);
        let workers = cores.min(runs.len());
        check_side_by_side(runs, workers)?;
        self.note(format_args!("{} runs, {workers} at a time, in {}", runs.len(), out.display()));

        let [next, failures, working] = [0, 0, workers].map(AtomicUsize::new);
        let share_cores = |working: usize| {
            maxent_ops::limit_threads(
                NonZero::new(cores / working.max(1)).unwrap_or(NonZero::<usize>::MIN),
            );
        };
        share_cores(workers);
        let work = || {
            while let Some(run) =
                runs.get(next.fetch_add(1, Relaxed)).filter(|_| !self.interrupt().is_raised())
            {
                let news = self.carry_out(run, out).unwrap_or_else(|error| {
                    if error.is::<InUse>() {
                        return "left to the process that is running it".into();
                    }
                    failures.fetch_add(1, Relaxed);
                    format!("error: {}", describe(&error))
                });
                self.note(format_args!("{}: {news}", run.path.display()));
            }
            share_cores(working.fetch_sub(1, Relaxed) - 1);
        };
        thread::scope(|scope| (0..workers).for_each(|_| drop(scope.spawn(work))));
        Ok(failures.into_inner())
    }

    /// Starts, resumes or skips one run, and says how it went.
    fn carry_out(&self, planned: &PlannedRun, out: &Path) -> Result<String> {
        const FINISHED: &str = "already finished";
        let (started, PlannedRun { settings, variant, path, .. }) = (Instant::now(), planned);
        let directory = RunDirectory::lock(out.join(path), self)?;
        if is_finished_as_planned(&directory, settings) {
            return Ok(FINISHED.into());
        }
        let mut run =
            self.as_planned(directory, Opened::default(), settings, variant.clone(), started)?;
        run.label = format!("{}: ", path.display());
        let was_finished = run.trainer().is_finished();
        let outcome = run.train()?;
        if was_finished {
            return Ok(FINISHED.into());
        }
        let result = outcome.evaluation.as_ref().map_or("interrupted".into(), score);
        Ok(format!("{result} at {} steps, {:.0} s", outcome.metrics.steps, outcome.seconds))
    }
}

/// Refuses a study whose largest runs would not fit in memory, `workers` at a time.
fn check_side_by_side(runs: &[&PlannedRun], workers: usize) -> Result<()> {
    let mut runs: Vec<_> = runs.iter().map(|run| (&run.settings.config, &*run.spec)).collect();
    runs.sort_by_cached_key(|(config, spec)| std::cmp::Reverse(memory_needed(config, spec)));
    Ok(check_memory(runs.into_iter().take(workers))?)
}
