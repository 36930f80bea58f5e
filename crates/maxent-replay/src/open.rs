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

/// The steps of `open` that `count` uniform draws from them and from `stored` others fall on.
pub(crate) fn draw<'a>(
    open: &[OpenEpisode<'a>],
    stored: usize,
    count: usize,
    rng: &mut Rng,
) -> Vec<Source<'a>> {
    let mut total = 0;
    let ends: Vec<usize> = (open.iter())
        .map(|open| {
            total += open.steps;
            total
        })
        .collect();
    if total == 0 {
        return Vec::new();
    }
    let lots = (0..count).map(|_| rng.below(total + stored)).filter(|&lot| lot < total);
    let source = |lot| {
        let index = ends.partition_point(|&end| end <= lot);
        let OpenEpisode { episode, steps } = open[index];
        let pick = Pick { episode: OpenEpisode::ID, step: lot + steps - ends[index] };
        Source { pick, episode, steps }
    };
    lots.map(source).collect()
}
