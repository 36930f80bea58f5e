//! `maxent study`: many runs side by side, which can be stopped and taken up again.

mod plan;

use std::{
    num::NonZero,
    path::Path,
    process::ExitCode,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread,
    time::Instant,
};

use anyhow::{Result, bail, ensure};
use maxent::train::{check_memory, memory_needed};
use maxent_report::{RECORD_FILE, RunRecord};
use plan::{Plan, PlannedRun};

use crate::{
    args::{Shard, StudyArgs},
    machine::Machine,
    output::{describe, note, quoted, score},
    report::{REPORT_FILE, write_comparison},
    run::{self, CONFIG_FILE, InUse, Progress, Run, RunDirectory},
    settings::{Settings, SettingsFile},
};

pub fn study(args: StudyArgs, machine: &Machine) -> Result<ExitCode> {
    let plan = Plan::read(&args.file, machine)?;
    let out = args
        .out
        .unwrap_or_else(|| Path::new("runs").join(args.file.file_stem().unwrap_or_default()));
    let Shard { index, count } = args.shard.unwrap_or(Shard { index: 0, count: 1 });
    let share: Vec<_> = plan.runs.iter().skip(index).step_by(count).collect();
    let cores = machine.threads.or(thread::available_parallelism().ok()).map_or(1, NonZero::get);
    let workers = cores.min(share.len());
    check_side_by_side(&share, workers)?;
    note(format_args!("{} runs, {workers} at a time, in {}", share.len(), out.display()));

    machine.listen()?;
    let (next, failures, working) =
        (AtomicUsize::new(0), AtomicUsize::new(0), AtomicUsize::new(workers));
    let share_cores = |working: usize| {
        maxent::ops::limit_threads(
            NonZero::new(cores / working.max(1)).unwrap_or(NonZero::<usize>::MIN),
        );
    };
    share_cores(workers);
    let work = || {
        while let Some(run) =
            share.get(next.fetch_add(1, Relaxed)).filter(|_| !machine.interrupt().is_raised())
        {
            let news = carry_out(run, &out, machine).unwrap_or_else(|error| {
                if error.is::<InUse>() {
                    return "left to the process that is running it".into();
                }
                failures.fetch_add(1, Relaxed);
                format!("error: {}", describe(&error))
            });
            note(format_args!("{}: {news}", run.path.display()));
        }
        share_cores(working.fetch_sub(1, Relaxed) - 1);
    };
    thread::scope(|scope| (0..workers).for_each(|_| drop(scope.spawn(work))));

    if let Some(code) = machine.exit_code() {
        note("Saved. The same command goes on from here.");
        return Ok(code);
    }
    let started = plan
        .runs
        .iter()
        .map(|run| out.join(&run.path))
        .filter(|dir| dir.join(RECORD_FILE).exists());
    let started: Vec<_> = started.collect();
    if args.shard.is_some() {
        note(format_args!("When all shards are done: maxent report {}", quoted(&out)));
    } else if !started.is_empty() {
        write_comparison(&started, plan.success_rate, &out.join(REPORT_FILE))?;
    }
    let failures = failures.into_inner();
    ensure!(failures == 0, "{failures} of {} runs failed", share.len());
    Ok(ExitCode::SUCCESS)
}

/// Refuses a study whose largest runs would not fit in memory, `workers` at a time.
fn check_side_by_side(runs: &[&PlannedRun], workers: usize) -> Result<()> {
    let mut runs: Vec<_> = runs.iter().map(|run| (&run.settings.config, &*run.spec)).collect();
    runs.sort_by_cached_key(|(config, spec)| std::cmp::Reverse(memory_needed(config, spec)));
    Ok(check_memory(runs.into_iter().take(workers))?)
}

/// Starts, resumes or skips one run, and says how it went.
fn carry_out(planned: &PlannedRun, out: &Path, machine: &Machine) -> Result<String> {
    const FINISHED: &str = "already finished";
    let started = Instant::now();
    let PlannedRun { settings, variant, path, .. } = planned;
    let directory = RunDirectory::lock(out.join(path))?;
    let trainer = if directory.holds_run() {
        if is_finished_as_planned(&directory, settings) {
            return Ok(FINISHED.into());
        }
        run::resume(&directory, machine, |stored| follow_plan(stored, settings))?.trainer
    } else {
        let task = machine.task(&settings.task)?;
        settings.trainer(task, machine)?
    };
    let was_finished = trainer.is_finished();
    let mut run = Run::new(trainer, directory, settings.device, variant.clone(), started)?;
    let outcome =
        run.drive(&mut Progress::warnings_only(path.display()), machine.interrupt(), None)?;
    if was_finished {
        return Ok(FINISHED.into());
    }
    let result = outcome.evaluation.as_ref().map_or("interrupted".into(), score);
    Ok(format!("{result} at {} steps, {:.0} s", outcome.metrics.steps, outcome.seconds))
}

/// Needs neither the task nor the checkpoint, which may have been removed to save space.
fn is_finished_as_planned(directory: &RunDirectory, planned: &Settings) -> bool {
    let mut stored = planned.clone();
    RunRecord::load(&**directory).is_ok_and(|record| record.finished)
        && SettingsFile::read(&directory.join(CONFIG_FILE))
            .and_then(|file| file.replace(&mut stored))
            .is_ok()
        && stored.config.steps == planned.config.steps
        && follow_plan(&mut stored, planned).is_ok()
}

/// Gives a run that has started the study's budget and device, and refuses any other change.
fn follow_plan(stored: &mut Settings, planned: &Settings) -> Result<()> {
    (stored.device, stored.config.steps) = (planned.device, planned.config.steps);
    // A study that leaves a setting to us has no quarrel with what it came to.
    let mut changes = planned.config.changes_from(&stored.config).into_iter();
    if let Some(change) = changes.find(|change| change.after != "\"auto\"") {
        bail!(
            "it was started with other settings, and the study would change {change}; undo that, \
             rename the variant or choose another --out"
        );
    }
    Ok(())
}
