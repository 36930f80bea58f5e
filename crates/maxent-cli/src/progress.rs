use indicatif::{ProgressBar, ProgressStyle};
use maxent::{Evaluation, Trainer, run::text::score};

use crate::output::{BARS, note};

const STYLE: &str = "{wide_bar:.cyan/dim} {human_pos}/{human_len} steps  {eta} left";

/// A line on stderr for each evaluation and, on a terminal, a bar.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn of(trainer: &Trainer) -> Self {
        let style = ProgressStyle::with_template(STYLE).expect("the template is valid");
        let bar = ProgressBar::new(trainer.config().steps).with_style(style.progress_chars("━━─"));
        let bar = BARS.add(bar.with_position(trainer.steps()));
        bar.reset_eta();
        Self(bar)
    }

    pub fn show(&self, trainer: &Trainer, evaluation: Option<&Evaluation>, seconds: f64) {
        let steps = trainer.steps();
        self.0.set_position(steps);
        if let Some(evaluation) = evaluation {
            let (score, episodes) = (score(evaluation), evaluation.episodes);
            note(format_args!("{steps:>9} steps {seconds:>7.1} s  {score} (n = {episodes})"));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
