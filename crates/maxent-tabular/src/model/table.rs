//! Transitions and expected rewards in compressed sparse rows: all that a solver reads.

use std::ops::Range;

use rayon::prelude::*;

/// The outcomes that one block of work covers, so that its scratch space stays in cache.
const BLOCK_OUTCOMES: usize = 8192;

/// The fewest blocks that are worth waking a thread for.
const BLOCKS_PER_TASK: usize = 4;

/// Where an outcome leads: a state, with the top bit set if the episode ends there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Target(u32);

impl Target {
    const ENDS: u32 = 1 << 31;

    pub fn new(state: usize, ends: bool) -> Self {
        Self(state as u32 | if ends { Self::ENDS } else { 0 })
    }

    pub fn state(self) -> usize {
        (self.0 & !Self::ENDS) as usize
    }

    pub fn ends(self) -> bool {
        self.0 & Self::ENDS != 0
    }

    /// The state in which the episode goes on, if it does.
    pub fn successor(self) -> Option<usize> {
        (!self.ends()).then_some(self.state())
    }

    /// The value of what follows. An ending indexes past every state, so one check serves both.
    #[inline(always)]
    fn value(self, v: &[f64]) -> f64 {
        v.get(self.0 as usize).copied().unwrap_or(0.0)
    }
}

/// Fetches what lies ahead of `position` past the outer caches. A sweep reads the table once, and
/// would otherwise push out the state values, which it reads at random and many times.
#[inline(always)]
fn stream<T>(position: *const T) {
    const AHEAD: usize = 384;
    let _address = position.wrapping_add(AHEAD).cast::<i8>();
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_NTA, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_NTA>(_address);
    }
}

/// One row for each *pair* `state * actions + action`. No row is empty.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Table {
    pub actions: usize,
    /// Where each row starts in `targets` and `probabilities`, and where the last one ends.
    pub row_starts: Vec<u32>,
    pub targets: Vec<Target>,
    pub probabilities: Vec<f64>,
    /// The expected reward of each pair.
    pub rewards: Vec<f64>,
}

impl Table {
    pub fn new(actions: usize) -> Self {
        let (targets, probabilities, rewards) = Default::default();
        Self { actions, row_starts: vec![0], targets, probabilities, rewards }
    }

    /// Adds an outcome to the open row.
    pub fn push(&mut self, target: Target, probability: f64) {
        self.targets.push(target);
        self.probabilities.push(probability);
    }

    /// Closes the open row.
    pub fn end_row(&mut self, reward: f64) {
        self.row_starts.push(self.targets.len() as u32);
        self.rewards.push(reward);
    }

    /// Adds a row with one certain outcome.
    pub fn push_certain_row(&mut self, target: Target, reward: f64) {
        self.push(target, 1.0);
        self.end_row(reward);
    }

    pub fn states(&self) -> usize {
        self.pairs() / self.actions
    }

    pub fn pairs(&self) -> usize {
        self.rewards.len()
    }

    pub fn pairs_of(&self, state: usize) -> Range<usize> {
        state * self.actions..(state + 1) * self.actions
    }

    /// A pair in words, for messages.
    pub fn place(&self, pair: usize) -> String {
        format!("state {}, action {}", pair / self.actions, pair % self.actions)
    }

    pub fn span(&self, pair: usize) -> Range<usize> {
        self.row_starts[pair] as usize..self.row_starts[pair + 1] as usize
    }

    pub fn row(&self, pair: usize) -> impl Iterator<Item = (Target, f64)> + Clone {
        self.span(pair).map(|index| (self.targets[index], self.probabilities[index]))
    }

    /// The states in which the episode may go on after a pair.
    pub fn successors(&self, pair: usize) -> impl Iterator<Item = usize> + Clone {
        self.targets[self.span(pair)].iter().filter_map(|target| target.successor())
    }

    pub fn may_end(&self, pair: usize) -> bool {
        self.targets[self.span(pair)].iter().any(|target| target.ends())
    }

    pub fn longest_row(&self) -> usize {
        self.row_starts.windows(2).map(|ends| ends[1] - ends[0]).max().unwrap_or(0) as usize
    }

    /// Splits `items`, which has `per_state` entries for each state, into blocks of whole states
    /// for rayon. Each block comes with its first state.
    pub fn blocks<'a>(
        &self,
        items: &'a mut [f64],
        per_state: usize,
    ) -> impl IndexedParallelIterator<Item = (usize, &'a mut [f64])> + use<'a> {
        let states = BLOCK_OUTCOMES.div_ceil(self.targets.len() / self.states());
        let blocks = items.par_chunks_mut(states * per_state).with_min_len(BLOCKS_PER_TASK);
        blocks.enumerate().map(move |(index, block)| (index * states, block))
    }

    /// Fills `q` with r + γ E v(s′) for the pairs of the states from `first_state` on.
    #[inline(never)] // Inlined, it runs out of registers.
    pub fn back_up(&self, first_state: usize, gamma: f64, v: &[f64], q: &mut [f64]) {
        let first = first_state * self.actions;
        let rows = self.row_starts[first..].windows(2).zip(&self.rewards[first..]);
        let terms =
            self.terms(self.span(first).start..self.row_starts[first + q.len()] as usize, v);
        let mut terms = &terms[..];
        for (q, (ends, reward)) in q.iter_mut().zip(rows) {
            stream(ends.as_ptr());
            stream(reward);
            let mut take = |count: usize| {
                let row;
                (row, terms) = terms.split_at(count);
                row.iter().sum::<f64>()
            };
            // On a short row, a loop would cost more than its work.
            let expected = match ends[1] - ends[0] {
                1 => take(1),
                2 => take(2),
                3 => take(3),
                4 => take(4),
                count => take(count as usize),
            };
            *q = reward + gamma * expected;
        }
    }

    /// p v(s′) for each of `outcomes`. Successors lie anywhere in memory, and a loop that does
    /// little else keeps many reads in flight.
    fn terms(&self, outcomes: Range<usize>, v: &[f64]) -> Vec<f64> {
        let mut terms = Vec::with_capacity(outcomes.len());
        let (targets, last_targets) = self.targets[outcomes.clone()].as_chunks::<8>();
        let (chances, last_chances) = self.probabilities[outcomes].as_chunks::<8>();
        let term = |(target, chance): (&Target, &f64)| chance * target.value(v);
        for (targets, chances) in targets.iter().zip(chances) {
            stream(targets.as_ptr());
            stream(chances.as_ptr());
            terms.extend(targets.iter().zip(chances).map(term));
        }
        terms.extend(last_targets.iter().zip(last_chances).map(term));
        terms
    }

    /// Fills `q` with r + γ E v(s′) for every pair.
    pub fn fill_action_values(&self, gamma: f64, v: &[f64], q: &mut [f64]) {
        self.blocks(q, self.actions).for_each(|(first, q)| self.back_up(first, gamma, v, q));
    }

    /// r + γ E v(s′) for every pair.
    pub fn action_values(&self, gamma: f64, v: &[f64]) -> Vec<f64> {
        let mut q = vec![0.0; self.pairs()];
        self.fill_action_values(gamma, v, &mut q);
        q
    }

    /// The one-action table of following `policy` and earning `reward(state)`. The episode ends at
    /// once, for nothing, in a state whose reward is `None`.
    pub fn under_policy(&self, policy: &[f64], reward: impl Fn(usize) -> Option<f64>) -> Self {
        let mut chain = Self::new(1);
        for state in 0..self.states() {
            let Some(reward) = reward(state) else {
                chain.push_certain_row(Target::new(state, true), 0.0);
                continue;
            };
            for pair in self.pairs_of(state).filter(|&pair| policy[pair] > 0.0) {
                for (target, probability) in self.row(pair) {
                    chain.push(target, policy[pair] * probability);
                }
            }
            chain.end_row(reward);
        }
        chain
    }
}
