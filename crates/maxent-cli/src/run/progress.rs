use std::collections::HashSet;

use indicatif::{ProgressBar, ProgressStyle};
use maxent::{Evaluation, Trainer};

use crate::output::{note, score};

const STYLE: &str = "{wide_bar:.cyan/dim} {human_pos}/{human_len} steps  {msg}  {eta} left";

/// A line on stderr for each evaluation and, on a terminal, a bar.
pub struct Progress {
    /// `None` keeps quiet.
    bar: Option<ProgressBar>,
    warned: HashSet<String>,
}

impl Progress {
    pub fn of(trainer: &Trainer) -> Self {
        let style = ProgressStyle::with_template(STYLE).expect("the template is valid");
        let bar = ProgressBar::new(trainer.config().steps).with_style(style.progress_chars("━━─"));
        let bar = bar.with_position(trainer.steps());
        bar.reset_eta();
        Self { bar: Some(bar), warned: HashSet::new() }
    }

    pub fn quiet() -> Self {
        Self { bar: None, warned: HashSet::new() }
    }

    pub fn show(&mut self, trainer: &Trainer, evaluation: Option<&Evaluation>) {
        let Some(bar) = &self.bar else { return };
        bar.set_position(trainer.steps());
        let Some(evaluation) = evaluation else { return };
        bar.set_message(score(evaluation));
        let seconds = bar.elapsed().as_secs_f64();
        bar.suspend(|| {
            note(format_args!(
                "{:>9} steps {seconds:>7.1} s  {}",
                trainer.steps(),
                score(evaluation)
            ));
            for warning in warnings(trainer, evaluation) {
                if self.warned.insert(warning.clone()) {
                    note(format_args!("note: {warning}"));
                }
            }
        });
    }

    pub fn clear(&self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}

/// What the user may not expect of this run.
fn warnings(trainer: &Trainer, evaluation: &Evaluation) -> Vec<String> {
    let (config, metrics, mut warnings) = (trainer.config(), trainer.metrics(), Vec::new());
    if config.until_success.is_some() && evaluation.success_rate.is_none() {
        warnings.push(
            "the task has reported no success or failure for --until-success to go by".into(),
        );
    }
    if trainer.task().spec().max_steps.is_none() && metrics.episodes_cut > 0 {
        let limit = config.time_limit;
        warnings.push(format!(
            "episodes are cut at {limit} steps; change that with --set time_limit=N"
        ));
    }
    if metrics.selector.failed_refits > 0 {
        let cause = metrics.selector.last_failure;
        warnings
            .push(format!("a fit of MEP's density failed, so the one before was kept: {cause}"));
    }
    warnings
}
