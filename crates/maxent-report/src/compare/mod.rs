//! Statistics over many runs.

mod curve;
mod estimate;
mod ranking;
mod reach;
mod summary;
mod table;

use std::collections::HashMap;

pub(crate) use curve::Curve;
pub use estimate::Estimate;
pub use ranking::Rank;
pub(crate) use ranking::ranking;
pub use reach::Reach;
pub use summary::{RunSummary, Score, Summary, TaskSummary, VariantSummary, comparison_summary};
pub(crate) use table::TextTable;

use crate::Run;

/// Runs that share a name: a task's or a variant's.
pub(crate) struct Group<'a> {
    pub name: &'a str,
    pub runs: Vec<&'a Run>,
}

impl<'a> Group<'a> {
    /// The tasks, in the order in which they first appear.
    pub fn by_task(runs: impl IntoIterator<Item = &'a Run>) -> Vec<Self> {
        Self::by(runs, |run| &run.record.task)
    }

    /// The variants, in the order in which they first appear, each with its runs in order of seed.
    pub fn by_variant(runs: impl IntoIterator<Item = &'a Run>) -> Vec<Self> {
        let mut variants = Self::by(runs, |run| &run.record.variant);
        variants.iter_mut().for_each(|variant| variant.runs.sort_by_key(|run| run.record.seed));
        variants
    }

    fn by(runs: impl IntoIterator<Item = &'a Run>, key: fn(&Run) -> &str) -> Vec<Self> {
        let (mut groups, mut places) = (Vec::new(), HashMap::new());
        for run in runs {
            let place = *places.entry(key(run)).or_insert_with(|| {
                groups.push(Self { name: key(run), runs: Vec::new() });
                groups.len() - 1
            });
            groups[place].runs.push(run);
        }
        groups
    }
}
