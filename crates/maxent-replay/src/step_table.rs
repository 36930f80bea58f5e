use std::{collections::VecDeque, ops::Range};

use maxent_core::Rng;

use crate::{Pick, prefetch::prefetch};

/// The largest weight of a step. Times the largest capacity, it stays far below 2⁶².
pub(crate) const MAX_WEIGHT: u32 = 1 << 24;

/// A queue of episodes from which steps are drawn in proportion to their episode's weight.
///
/// The episodes lie end to end on a line, each step as wide as its weight. A guide table cuts the
/// line into about as many equal cells as there are episodes and names the first episode in each,
/// so pushing, popping and drawing take constant time on average. All of it is in integers:
/// nothing drifts, and a table rebuilt from the same weights draws the same steps.
#[derive(Default)]
pub(crate) struct StepTable {
    spans: VecDeque<Span>,
    first_id: u64,
    /// The low bits of an episode's id, for each cell from the one where the line starts.
    guide: VecDeque<u32>,
    /// A cell is 2^`cell_bits` wide.
    cell_bits: u32,
}

struct Span {
    start: u64,
    weight: u32,
    steps: u32,
}

impl Span {
    fn end(&self) -> u64 {
        self.start + u64::from(self.weight) * u64::from(self.steps)
    }
}

impl StepTable {
    /// An empty table whose first episode will have this id.
    pub fn starting_at(first_id: u64) -> Self {
        Self { first_id, ..Self::default() }
    }

    pub fn first_id(&self) -> u64 {
        self.first_id
    }

    /// The sum of all steps' weights.
    pub fn total(&self) -> u64 {
        self.end() - self.start()
    }

    /// The weight of each episode's steps, oldest first.
    pub fn weights(&self) -> impl Iterator<Item = u32> {
        self.spans.iter().map(|span| span.weight)
    }

    /// The steps of each episode, oldest first.
    pub fn lengths(&self) -> impl Iterator<Item = usize> {
        self.spans.iter().map(|span| span.steps as usize)
    }

    /// The sums of the weights before and after an episode, if the table has it.
    #[inline]
    pub fn offsets(&self, id: u64) -> Option<Range<u64>> {
        let span = self.spans.get(usize::try_from(id.checked_sub(self.first_id)?).ok()?)?;
        Some(span.start - self.start()..span.end() - self.start())
    }

    /// Adds an episode of at least one step, with a weight from 1 to [`MAX_WEIGHT`].
    pub fn push(&mut self, steps: usize, weight: u32) {
        self.spans.push_back(Span { start: self.end(), weight, steps: steps as u32 });
        let (cells, count) = (self.total() >> self.cell_bits, self.spans.len() as u64);
        if (count / 2..4 * count).contains(&cells) && self.end() < 1 << 62 {
            self.guide_to(self.spans.len() - 1);
        } else {
            self.rebuild_guide();
        }
    }

    /// Drops the episodes before the one with this id.
    pub fn drop_before(&mut self, id: u64) {
        let old_first_cell = self.cell(self.start());
        self.spans.drain(..(id - self.first_id) as usize);
        self.first_id = id;
        if self.spans.is_empty() {
            return self.guide.clear();
        }
        self.guide.drain(..(self.cell(self.start()) - old_first_cell) as usize);
        self.guide[0] = id as u32;
    }

    /// The step at `offset`, which is below the total.
    pub fn locate(&self, offset: u64) -> Pick {
        let point = self.start() + offset;
        self.scan(self.index(*self.hint(point)), point)
    }

    /// Draws `count` steps from a table that is not empty.
    pub fn draw(&self, count: usize, rng: &mut Rng) -> Vec<Pick> {
        let (start, total) = (self.start(), u128::from(self.total()));
        let points: Vec<u64> = (0..count)
            .map(|_| start + ((u128::from(rng.seed()) * total) >> 64) as u64)
            .inspect(|&point| prefetch(self.hint(point)))
            .collect();
        let hints: Vec<usize> = (points.iter())
            .map(|&point| self.index(*self.hint(point)))
            .inspect(|&index| prefetch(&self.spans[index]))
            .collect();
        hints.into_iter().zip(points).map(|(index, point)| self.scan(index, point)).collect()
    }

    fn start(&self) -> u64 {
        self.spans.front().map_or(0, |span| span.start)
    }

    fn end(&self) -> u64 {
        self.spans.back().map_or(0, Span::end)
    }

    fn cell(&self, point: u64) -> u64 {
        point >> self.cell_bits
    }

    fn hint(&self, point: u64) -> &u32 {
        &self.guide[(self.cell(point) - self.cell(self.start())) as usize]
    }

    fn index(&self, hint: u32) -> usize {
        hint.wrapping_sub(self.first_id as u32) as usize
    }

    #[inline]
    fn scan(&self, mut index: usize, point: u64) -> Pick {
        // The first move is a toss-up, which costs less as arithmetic than as a branch.
        index += usize::from(self.spans[index].end() <= point);
        while self.spans[index].end() <= point {
            index += 1;
        }
        let span = &self.spans[index];
        let step = ((point - span.start) / u64::from(span.weight)) as usize;
        Pick { episode: self.first_id + index as u64, step }
    }

    /// Extends the guide to the end of episode number `index`.
    fn guide_to(&mut self, index: usize) {
        let cells = self.cell(self.spans[index].end() - 1) - self.cell(self.start()) + 1;
        self.guide.resize(cells as usize, (self.first_id + index as u64) as u32);
    }

    fn rebuild_guide(&mut self) {
        let origin = self.start();
        self.spans.iter_mut().for_each(|span| span.start -= origin);
        self.cell_bits = (self.total() / self.spans.len() as u64).ilog2();
        self.guide.clear();
        (0..self.spans.len()).for_each(|index| self.guide_to(index));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_step_is_found_at_both_its_edges_whatever_came_and_went() {
        let mut rng = Rng::new(0);
        // The ids pass 2³², where the guide's short ids wrap.
        let mut table = StepTable::starting_at(u64::from(u32::MAX) - 500);
        let mut plain = VecDeque::new();
        for round in 0..2000 {
            let dropped = if rng.below(8) == 0 { rng.below(plain.len() + 1) } else { 0 };
            plain.drain(..dropped);
            table.drop_before(table.first_id() + dropped as u64);
            let heaviest = [1, 5, MAX_WEIGHT as usize][round / 100 % 3];
            let (steps, weight) = (1 + rng.below(9), 1 + rng.below(heaviest) as u32);
            plain.push_back((steps, weight));
            table.push(steps, weight);

            let mut offset = 0;
            for (episode, &(steps, weight)) in (table.first_id()..).zip(&plain) {
                for step in 0..steps {
                    assert_eq!(table.locate(offset), Pick { episode, step });
                    offset += u64::from(weight);
                    assert_eq!(table.locate(offset - 1), Pick { episode, step });
                }
            }
            assert_eq!(table.total(), offset);
            assert!(table.guide.len() <= 4 * plain.len() + 2);
        }
    }
}
