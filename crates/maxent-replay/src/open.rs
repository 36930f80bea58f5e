use maxent_core::{Episode, Rng};

use crate::Pick;

/// An episode under way, as [`Replay::sample_with_open`](crate::Replay::sample_with_open) takes it.
#[derive(Clone, Copy, Debug)]
pub struct OpenEpisode<'a> {
    /// The episode so far.
    pub episode: &'a Episode,
    /// How many of its first steps may be sampled. It counts as truncated after those.
    pub steps: usize,
}

impl OpenEpisode<'_> {
    /// The id in a [`Pick`] from any open episode. No stored episode has it.
    pub const ID: u64 = u64::MAX;
}

/// One step, in a stored episode or in an open one.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub pick: Pick,
    pub episode: &'a Episode,
    /// The steps of `episode` that may be read.
    pub steps: usize,
}

/// Where each of some episodes ends if they are laid end to end, so that a number names a step.
#[derive(Default)]
pub(crate) struct Ends(Vec<usize>);

impl Ends {
    pub fn of(lengths: impl Iterator<Item = usize>) -> Self {
        let ends = lengths.scan(0, |end, steps| {
            *end += steps;
            Some(*end)
        });
        Self(ends.collect())
    }

    pub fn total(&self) -> usize {
        self.0.last().copied().unwrap_or(0)
    }

    /// The step with the number `lot`, which is not the selector's to rank.
    pub fn source<'a>(&self, lot: usize, episode: impl Fn(usize) -> &'a Episode) -> Source<'a> {
        let index = self.0.partition_point(|&end| end <= lot);
        let start = self.0[..index].last().copied().unwrap_or(0);
        let pick = Pick { episode: OpenEpisode::ID, step: lot - start };
        Source { pick, episode: episode(index), steps: self.0[index] - start }
    }
}

/// The steps of `open` that `count` uniform draws from them and from `stored` others fall on.
pub(crate) fn draw<'a>(
    open: &[OpenEpisode<'a>],
    stored: usize,
    count: usize,
    rng: &mut Rng,
) -> Vec<Source<'a>> {
    let ends = Ends::of(open.iter().map(|open| open.steps));
    let total = ends.total();
    if total == 0 {
        return Vec::new();
    }
    let lots = (0..count).map(|_| rng.below(total + stored)).filter(|&lot| lot < total);
    lots.map(|lot| ends.source(lot, |index| open[index].episode)).collect()
}
