//! `maxent train` and `maxent resume`.

use std::{process::ExitCode, time::Instant};

use anyhow::Result;
use maxent_report::RunRecord;
use serde_json::json;

use crate::{
    args::{ResumeArgs, RunArgs, TrainArgs},
    machine::Machine,
    output::{method, note, print, quoted, score},
    report::REPORT_FILE,
    run::{self, Outcome, Progress, Resumed, Run, RunDirectory},
    settings::Settings,
};

pub fn train(args: TrainArgs, machine: &Machine) -> Result<ExitCode> {
    let started = Instant::now();
    let (task, settings) = Settings::resolve(&args.settings, machine)?;
    let variant = settings.variant();
    let trainer = settings.trainer(task, machine)?;
    machine.listen()?;
    let directory = match args.out {
        Some(path) => RunDirectory::for_new_run(path)?,
        None => RunDirectory::numbered(&settings.task)?,
    };
    note(format_args!(
        "Training {} with {variant} on {}, in {}",
        settings.task,
        settings.device,
        directory.display()
    ));
    finish(Run::new(trainer, directory, settings.device, variant, started)?, machine, &args.run)
}

pub fn resume(args: ResumeArgs, machine: &Machine) -> Result<ExitCode> {
    let started = Instant::now();
    let directory = RunDirectory::of_existing_run(args.dir)?;
    let asked: Vec<_> =
        args.steps.iter().map(|steps| format!("steps={steps}")).chain(args.set).collect();
    let Resumed { mut trainer, settings, changes } =
        run::resume(&directory, machine, |settings| {
            settings.device = args.device.unwrap_or(settings.device);
            settings.apply_changes(&asked)
        })?;
    if asked.iter().any(|change| change.split('=').next().map(str::trim) == Some("steps")) {
        trainer.set_budget(settings.config.steps)?;
    }
    machine.listen()?;
    let variant =
        RunRecord::load(&*directory).map_or_else(|_| settings.variant(), |record| record.variant);
    let run = Run::new(trainer, directory, settings.device, variant, started)?;

    changes.iter().for_each(|change| note(format_args!("Changed {change}")));
    let steps = run.trainer.steps();
    if run.trainer.is_finished() {
        note(format_args!(
            "The run finished at step {steps}; give --steps TOTAL to train it further"
        ));
    } else {
        note(format_args!("Resuming {} at step {steps}", settings.task));
    }
    finish(run, machine, &args.run)
}

fn finish(mut run: Run, machine: &Machine, args: &RunArgs) -> Result<ExitCode> {
    let mut progress = Progress::of(&run.trainer);
    let Outcome { metrics, seconds, evaluation } =
        run.drive(&mut progress, machine.interrupt(), args.checkpoint_every)?;
    let (steps, updates) = (metrics.steps, metrics.updates);
    if evaluation.is_none() {
        note(format_args!(
            "Saved at step {steps}. Go on with: maxent resume {}",
            quoted(&run.directory)
        ));
    }
    if args.json {
        let mut result = json!({
            "task": run.trainer.task().name(),
            "dir": run.directory.display().to_string(),
            "finished": evaluation.is_some(),
            "steps": steps,
            "updates": updates,
            "episodes": metrics.episodes,
            "seconds": seconds,
            "mean_return": evaluation.as_ref().map(|evaluation| evaluation.mean_return),
        });
        if let Some(evaluation) = &evaluation {
            result["mean_length"] = evaluation.mean_length.into();
            result["eval_episodes"] = evaluation.episodes.into();
            result["stochastic"] = evaluation.stochastic.into();
            if let Some((last, any)) = evaluation.success_rate.zip(evaluation.any_success_rate) {
                (result["success_rate"], result["any_success_rate"]) = (last.into(), any.into());
            }
        }
        print(result)?;
    } else if let Some(evaluation) = &evaluation {
        let report = run.directory.join(REPORT_FILE);
        print(format_args!(
            "{} after {steps} steps and {updates} updates, in {seconds:.1} s ({})",
            score(evaluation),
            method(evaluation)
        ))?;
        print(format_args!("report: {}", report.display()))?;
    }
    Ok(machine.exit_code().filter(|_| evaluation.is_none()).unwrap_or(ExitCode::SUCCESS))
}
