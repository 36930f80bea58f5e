//! A comparison's figures as tables of text, which the page, Markdown and plain text share.

use std::fmt;

use super::{Estimate, Rank, Reach, RunSummary, Score, Summary, TaskSummary, VariantSummary};
use crate::format::{MISSING, duration, number, percent};

/// Cells of unescaped text. The first row is the header.
pub struct TextTable(pub Vec<Vec<String>>);

/// A column's heading, and its cell for an item if there is a value.
type Column<'a, T> = (String, &'a dyn Fn(&T) -> Option<String>);

impl TextTable {
    /// A row for each item. Columns with no value at all are left out.
    fn new<T>(items: &[T], columns: &[Column<T>]) -> Self {
        let mut rows = vec![Vec::new(); items.len() + 1];
        for (heading, cell) in columns {
            let cells: Vec<_> = items.iter().map(cell).collect();
            if cells.iter().any(Option::is_some) {
                rows[0].push(heading.clone());
                for (row, cell) in rows[1..].iter_mut().zip(cells) {
                    row.push(cell.unwrap_or(MISSING.into()));
                }
            }
        }
        Self(rows)
    }

    /// A Markdown table, padded so that it also reads well as it is.
    fn aligned(&self, clean: fn(&str) -> String) -> String {
        let mut rows: Vec<Vec<String>> =
            self.0.iter().map(|row| row.iter().map(|cell| clean(cell)).collect()).collect();
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
        let widths: Vec<usize> = (0..rows[0].len()).filter_map(width).collect();
        rows.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
        let padded = |(cell, &width): (&String, &usize)| {
            format!("| {cell}{} ", " ".repeat(width - cell.chars().count()))
        };
        rows.iter()
            .map(|row| row.iter().zip(&widths).map(padded).collect::<String>() + "|\n")
            .collect()
    }
}

impl Rank {
    /// How to read their table.
    pub(crate) const KEY: &str = "A run beats another if it reaches its aim in fewer steps, or else ends \
        higher. The chance is against the other variants' runs, averaged over tasks, with 95% bootstrap intervals.";

    pub(crate) fn table(ranking: &[Self]) -> TextTable {
        let with = |iqm, interval, format| Some(estimate(Estimate { iqm, interval }, format));
        TextTable::new(
            ranking,
            &[
                ("Variant".into(), &|of| Some(of.variant.clone())),
                ("Rank".into(), &|of| {
                    with(of.rank as f64, of.rank_interval, |rank| rank.to_string())
                }),
                ("Chance to win".into(), &|of| with(of.chance, of.chance_interval, percent)),
            ],
        )
    }
}

impl Score {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::SuccessRate => "success rate",
            Self::MeanReturn => "return",
        }
    }

    fn format(self) -> fn(f64) -> String {
        match self {
            Self::SuccessRate => percent,
            Self::MeanReturn => number,
        }
    }
}

impl TaskSummary {
    /// A row for each variant.
    pub(crate) fn variant_table(&self, threshold: f64) -> TextTable {
        let [score, steps, time, entropy] = self.headings(threshold);
        let reached = |variant: &VariantSummary| {
            let count = format!("{} of {}", variant.reached, variant.runs.len());
            variant.steps_to_success.map(|_| count)
        };
        TextTable::new(
            &self.variants,
            &[
                ("Variant".into(), &|variant| Some(variant.variant.clone())),
                ("Runs".into(), &|variant| Some(run_count(&variant.runs))),
                (score, &|variant| Some(estimate(variant.final_score?, self.score.format()))),
                (format!("Reached {}", percent(threshold)), &reached),
                (steps, &|variant| Some(median(variant.steps_to_success?, number))),
                (time, &|variant| Some(median(variant.seconds_to_success?, duration))),
                (entropy, &|variant| Some(estimate(variant.replayed_goal_entropy?, number))),
            ],
        )
    }

    /// A row for each run.
    pub(crate) fn run_table(&self, threshold: f64) -> TextTable {
        let [score, steps, time, entropy] = self.headings(threshold);
        let runs: Vec<(&String, &RunSummary)> = self
            .variants
            .iter()
            .flat_map(|variant| variant.runs.iter().map(|run| (&variant.variant, run)))
            .collect();
        let reach = |run: &RunSummary, reach, format: fn(f64) -> String| match reach {
            Reach::At(value) => format(value),
            Reach::AtLeast(_) if run.finished => "never".into(),
            Reach::AtLeast(_) => "not yet".into(),
        };
        let length = |run: &RunSummary| {
            number(run.steps as f64) + if run.finished { "" } else { " (unfinished)" }
        };
        TextTable::new(
            &runs,
            &[
                ("Variant".into(), &|(variant, _)| Some(variant.to_string())),
                ("Seed".into(), &|(_, run)| Some(run.seed.to_string())),
                ("Steps".into(), &|(_, run)| Some(length(run))),
                (score, &|(_, run)| run.final_score.map(self.score.format())),
                (steps, &|(_, run)| Some(reach(run, run.steps_to_success?, number))),
                (time, &|(_, run)| Some(reach(run, run.seconds_to_success?, duration))),
                (entropy, &|(_, run)| run.replayed_goal_entropy.map(number)),
            ],
        )
    }

    fn headings(&self, threshold: f64) -> [String; 4] {
        let threshold = percent(threshold);
        [
            format!("Final {}", self.score.name()),
            format!("Steps to {threshold}"),
            format!("Time to {threshold}"),
            format!("Goal entropy at {}", number(self.entropy_steps.unwrap_or(0) as f64)),
        ]
    }
}

/// The number of runs, with whatever makes their statistics less sure than it suggests.
fn run_count(runs: &[RunSummary]) -> String {
    let doubts = [
        (runs.iter().filter(|run| !run.finished).count(), "unfinished"),
        (runs.iter().filter(|run| run.final_score.is_none()).count(), "not evaluated"),
        (runs.windows(2).filter(|pair| pair[0].seed == pair[1].seed).count(), "repeating a seed"),
    ];
    let doubts = doubts.iter().filter(|(count, _)| *count > 0);
    let doubts: Vec<_> = doubts.map(|(count, what)| format!("{count} {what}")).collect();
    match doubts[..] {
        [] => runs.len().to_string(),
        _ => format!("{} ({})", runs.len(), doubts.join(", ")),
    }
}

fn estimate(estimate: Estimate, format: fn(f64) -> String) -> String {
    let iqm = format(estimate.iqm);
    match estimate.interval {
        Some([low, high]) => format!("{iqm} ({} to {})", format(low), format(high)),
        None => iqm,
    }
}

fn median(reach: Reach, format: fn(f64) -> String) -> String {
    match reach {
        Reach::At(value) => format(value),
        Reach::AtLeast(value) => format!("≥ {}", format(value)),
    }
}

impl Summary {
    /// How to read the table of variants.
    pub(crate) const KEY: &str = "Final values are interquartile means over runs, with 95% \
        bootstrap intervals. Steps and time are medians over all runs; ≥ marks a lower bound, \
        where runs ended before they got there.";

    /// For each task, a Markdown table of its variants and one of its runs.
    pub fn to_markdown(&self) -> String {
        self.text("### ", markdown_text)
    }

    fn text(&self, heading: &str, clean: fn(&str) -> String) -> String {
        let section = |task: &TaskSummary| {
            let variants = task.variant_table(self.success_threshold).aligned(clean);
            let runs = task.run_table(self.success_threshold).aligned(clean);
            format!("{heading}{}\n\n{variants}\n{runs}\n", clean(&task.task))
        };
        let mut text = self.tasks.iter().map(section).collect::<String>() + Self::KEY + "\n";
        if !self.ranking.is_empty() {
            let table = Rank::table(&self.ranking).aligned(clean);
            text += &format!("\n{heading}Ranking\n\n{table}\n{}\n", Rank::KEY);
        }
        text
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text("", plain_text))
    }
}

/// Text that cannot break a line or command a terminal.
fn plain_text(text: &str) -> String {
    text.replace(char::is_control, " ")
}

fn markdown_text(text: &str) -> String {
    let mut escaped = String::new();
    for character in plain_text(text).chars() {
        if r"\`*_[]<>|&~$#".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
