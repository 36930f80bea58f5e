use std::{
    collections::HashSet,
    mem::{Discriminant, discriminant},
};

use indicatif::{ProgressBar, ProgressStyle};
use maxent::{Evaluation, Trainer, train::Warning};

use crate::output::{note, score};

const STYLE: &str = "{wide_bar:.cyan/dim} {human_pos}/{human_len} steps  {eta} left";

/// Says each of a run's warnings once, on stderr. For a run of its own, it also gives a line for
/// each evaluation and, on a terminal, a bar.
pub struct Progress {
    bar: Option<ProgressBar>,
    /// What stands before a warning.
    prefix: String,
    warned: HashSet<Discriminant<Warning>>,
}

impl Progress {
    pub fn of(trainer: &Trainer) -> Self {
        let style = ProgressStyle::with_template(STYLE).expect("the template is valid");
        let bar = ProgressBar::new(trainer.config().steps).with_style(style.progress_chars("━━─"));
        let bar = bar.with_position(trainer.steps());
        bar.reset_eta();
        Self { bar: Some(bar), prefix: String::new(), warned: HashSet::new() }
    }

    /// For one run among many.
    pub fn warnings_only(name: impl std::fmt::Display) -> Self {
        Self { bar: None, prefix: format!("{name}: "), warned: HashSet::new() }
    }

    pub fn show(&mut self, trainer: &Trainer, evaluation: Option<&Evaluation>, seconds: f64) {
        if let Some(bar) = &self.bar {
            let steps = trainer.steps();
            bar.set_position(steps);
            if let Some(evaluation) = evaluation {
                let (score, episodes) = (score(evaluation), evaluation.episodes);
                bar.suspend(|| {
                    note(format_args!(
                        "{steps:>9} steps {seconds:>7.1} s  {score} (n = {episodes})"
                    ))
                });
            }
        }
        for warning in trainer.warnings() {
            if self.warned.insert(discriminant(&warning)) {
                let say = || note(format_args!("{}note: {warning}", self.prefix));
                self.bar.as_ref().map_or_else(say, |bar| bar.suspend(say));
            }
        }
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
