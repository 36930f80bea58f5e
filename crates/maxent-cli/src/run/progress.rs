use indicatif::{ProgressBar, ProgressStyle};
use maxent::{Evaluation, Trainer};

use crate::output::{note, score};

const STYLE: &str = "{wide_bar:.cyan/dim} {human_pos}/{human_len} steps  {msg}  {eta} left";

/// A line on stderr for each evaluation and, on a terminal, a bar.
pub struct Progress {
    /// `None` keeps quiet.
    bar: Option<ProgressBar>,
    warned: bool,
}

impl Progress {
    pub fn of(trainer: &Trainer) -> Self {
        let style = ProgressStyle::with_template(STYLE).expect("the template is valid");
        let bar = ProgressBar::new(trainer.config().steps).with_style(style.progress_chars("━━─"));
        let bar = bar.with_position(trainer.steps());
        bar.reset_eta();
        Self { bar: Some(bar), warned: false }
    }

    pub fn quiet() -> Self {
        Self { bar: None, warned: false }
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
            if !self.warned {
                self.warned = warn(trainer, evaluation);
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

/// Points out settings that do not do what the user may think. Returns whether there were any.
fn warn(trainer: &Trainer, evaluation: &Evaluation) -> bool {
    let (config, spec) = (trainer.config(), trainer.task().spec());
    let no_success = config.until_success.is_some() && evaluation.success_rate.is_none();
    if no_success {
        note(
            "note: the task has not reported success or failure, so --until-success cannot stop it",
        );
    }
    let cut = spec.max_steps.is_none() && trainer.metrics().episodes_cut > 0;
    if cut {
        let limit = config.time_limit;
        note(format_args!(
            "note: episodes are cut at {limit} steps; change that with --set time_limit=N"
        ));
    }
    no_success || cut
}
