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

use anyhow::{Result, ensure};
use maxent::Trainer;
use maxent_report::{RECORD_FILE, RunRecord};
pub use plan::Shard;
use plan::{Plan, PlannedRun};

use crate::{
    args::StudyArgs,
    output::{describe, note, quoted, score},
    report::{REPORT_FILE, write_comparison},
    run::{CONFIG_FILE, InUse, Interrupt, Progress, Run, RunDirectory},
    settings::{Settings, read_toml},
};

pub fn study(args: StudyArgs, threads: Option<NonZero<usize>>) -> Result<ExitCode> {
    let plan = Plan::read(&args.file)?;
    let out = args
        .out
        .unwrap_or_else(|| Path::new("runs").join(args.file.file_stem().unwrap_or_default()));
    let Shard { index, count } = args.shard.unwrap_or(Shard { index: 0, count: 1 });
    let share: Vec<_> = plan.runs.iter().skip(index).step_by(count).collect();
    let cores = threads.or(thread::available_parallelism().ok()).map_or(1, NonZero::get);
    let workers = cores.min(share.len());
    note(format_args!("{} runs, {workers} at a time, in {}", share.len(), out.display()));

    let interrupt = Interrupt::listen()?;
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
            share.get(next.fetch_add(1, Relaxed)).filter(|_| interrupt.exit_code().is_none())
        {
            let news = carry_out(run, &out, &interrupt).unwrap_or_else(|error| {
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

    if let Some(code) = interrupt.exit_code() {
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

/// Starts, resumes or skips one run, and says how it went.
fn carry_out(planned: &PlannedRun, out: &Path, interrupt: &Interrupt) -> Result<String> {
    let started = Instant::now();
    let PlannedRun { settings, variant, path } = planned;
    let directory = RunDirectory::lock(out.join(path))?;
    let mut run = if directory.holds_run() {
        let mut stored = settings.clone();
        stored.config.until_success = None;
        stored.apply(read_toml(&directory.join(CONFIG_FILE))?)?;
        let steps = settings.config.steps;
        let budget = (stored.config.steps != steps).then(|| steps.to_string());
        stored.config.steps = steps;
        ensure!(
            Settings { device: settings.device, ..stored } == *settings,
            "it was started with other settings; remove it, rename the variant or choose another --out"
        );
        let finished = RunRecord::load(&*directory).is_ok_and(|record| record.finished);
        if finished && budget.is_none() {
            return Ok("already finished".into());
        }
        Run::resume(
            directory,
            Some(settings.device),
            budget.as_deref(),
            Some(variant.clone()),
            started,
        )?
    } else {
        let task = maxent::task(&settings.task)?;
        let trainer = Trainer::new(task, settings.config.clone(), &settings.device.device()?)?;
        Run::new(trainer, directory, settings.device, variant.clone(), started)?
    };
    let outcome = run.drive(&mut Progress::quiet(), interrupt, None)?;
    let result = outcome.evaluation.as_ref().map_or("interrupted".into(), score);
    Ok(format!("{result} at {} steps, {:.0} s", outcome.metrics.steps, outcome.seconds))
}
