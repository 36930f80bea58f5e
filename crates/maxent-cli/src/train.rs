//! `maxent train`, `resume` and `study`, which a signal saves.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use maxent::{
    Lab,
    run::{
        Outcome, REPORT_FILE, Run,
        text::{method, quoted, score},
    },
};
use serde_json::json;

use crate::{
    args::{ResumeArgs, StudyArgs, TrainArgs},
    inspect::show_report,
    output::{note, print},
    progress::Progress,
    signals::Signals,
};

pub fn train(args: TrainArgs, mut lab: Lab) -> Result<ExitCode> {
    lab.checkpoint_every = args.run.checkpoint_every;
    let signals = Signals::listen(&lab)?;
    let run = lab.start(args.out, &args.settings.request()?)?;
    let settings = run.settings();
    let (task, device, dir) = (&settings.setup.task, settings.setup.device, run.dir().display());
    note(format_args!("Training {task} with {} on {device}, in {dir}", settings.variant()));
    finish(run, &signals, args.run.json)
}

pub fn resume(args: ResumeArgs, mut lab: Lab) -> Result<ExitCode> {
    lab.checkpoint_every = args.run.checkpoint_every;
    let signals = Signals::listen(&lab)?;
    let run = lab.resume(&args.dir, &args.request()?)?;
    let (task, steps) = (run.trainer().task().name(), run.trainer().steps());
    if run.trainer().is_finished() {
        note(format_args!(
            "The run finished at step {steps}; give --steps TOTAL to train it further"
        ));
    } else {
        note(format_args!("Resuming {task} at step {steps}"));
    }
    finish(run, &signals, args.run.json)
}

pub fn study(args: StudyArgs, lab: &Lab) -> Result<ExitCode> {
    let signals = Signals::listen(lab)?;
    let outcome = lab.study(&args.file, args.out, args.shard)?;
    if let Some(code) = signals.exit_code() {
        note("Saved. The same command goes on from here.");
        return Ok(code);
    }
    if args.shard.is_some() {
        note(format_args!("When all shards are done: maxent report {}", quoted(&outcome.dir)));
    }
    outcome.report.into_iter().try_for_each(show_report)?;
    ensure!(outcome.failures == 0, "{} of {} runs failed", outcome.failures, outcome.runs);
    Ok(ExitCode::SUCCESS)
}

fn finish(mut run: Run, signals: &Signals, as_json: bool) -> Result<ExitCode> {
    let progress = Progress::of(run.trainer());
    let Outcome { dir, metrics, seconds, evaluation, .. } =
        run.train_watched(move |trainer, evaluation, seconds| {
            progress.show(trainer, evaluation, seconds)
        })?;
    let (steps, updates) = (metrics.steps, metrics.updates);
    if evaluation.is_none() {
        note(format_args!("Saved at step {steps}. Go on with: maxent resume {}", quoted(&dir)));
    }
    if as_json {
        let mut result = json!({
            "task": run.trainer().task().name(),
            "dir": dir.display().to_string(),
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
            result["info"] = json!(evaluation.info);
            if let Some((last, any)) = evaluation.success_rate.zip(evaluation.any_success_rate) {
                (result["success_rate"], result["any_success_rate"]) = (last.into(), any.into());
            }
        }
        print(result)?;
    } else if let Some(evaluation) = &evaluation {
        let report = dir.join(REPORT_FILE);
        print(format_args!(
            "{} after {steps} steps and {updates} updates, in {seconds:.1} s ({})",
            score(evaluation),
            method(evaluation)
        ))?;
        print(format_args!("report: {}", report.display()))?;
    }
    Ok(signals.exit_code().filter(|_| evaluation.is_none()).unwrap_or(ExitCode::SUCCESS))
}
