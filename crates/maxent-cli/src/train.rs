//! `maxent train` and `maxent resume`.

use std::{process::ExitCode, time::Instant};

use anyhow::Result;
use maxent::Trainer;
use serde_json::json;

use crate::{
    args::{ResumeArgs, RunArgs, TrainArgs},
    output::{note, print, quoted, score},
    report::REPORT_FILE,
    run::{Interrupt, Outcome, Progress, Run, RunDirectory},
    settings::Settings,
};

pub fn train(args: TrainArgs) -> Result<ExitCode> {
    let started = Instant::now();
    let (task, settings) = Settings::resolve(&args.settings)?;
    let variant = settings.variant();
    let trainer = Trainer::new(task, settings.config, &settings.device.device()?)?;
    let interrupt = Interrupt::listen()?;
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
    finish(Run::new(trainer, directory, settings.device, variant, started)?, &interrupt, &args.run)
}

pub fn resume(args: ResumeArgs) -> Result<ExitCode> {
    let directory = RunDirectory::of_existing_run(args.dir)?;
    let run = Run::resume(directory, args.device, args.steps.as_deref(), None, Instant::now())?;
    let (task, steps) = (run.trainer.task().name(), run.trainer.steps());
    if run.trainer.is_finished() {
        note(format_args!(
            "The run finished at step {steps}; give --steps TOTAL to train it further"
        ));
    } else {
        note(format_args!("Resuming {task} at step {steps}"));
    }
    finish(run, &Interrupt::listen()?, &args.run)
}

fn finish(mut run: Run, interrupt: &Interrupt, args: &RunArgs) -> Result<ExitCode> {
    let mut progress = Progress::of(&run.trainer);
    let Outcome { metrics, seconds, evaluation } =
        run.drive(&mut progress, interrupt, args.checkpoint_every)?;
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
        if let Some(rate) = evaluation.as_ref().and_then(|evaluation| evaluation.success_rate) {
            result["success_rate"] = rate.into();
        }
        print(result)?;
    } else if let Some(evaluation) = &evaluation {
        let report = run.directory.join(REPORT_FILE);
        print(format_args!(
            "{} after {steps} steps and {updates} updates, in {seconds:.1} s",
            score(evaluation)
        ))?;
        print(format_args!("report: {}", report.display()))?;
    }
    Ok(interrupt.exit_code().filter(|_| evaluation.is_none()).unwrap_or(ExitCode::SUCCESS))
}
