//! What must be settled before iterating when γ ≥ 1, where the operator does not contract.

use std::collections::BTreeMap;

use super::{
    components::{EndComponents, strong_components},
    sweep::{Bellman, Extent, MAX_SWEEPS},
};
use crate::{
    Divergence, Error, Result,
    model::{Table, Target},
};

/// Above γ = 1, only an MDP that never returns to a state is sure to have finite values.
pub(super) fn refuse_cycles(table: &Table) -> Result<()> {
    let label = strong_components(table, |_| true);
    let returns = |&state: &usize| {
        let mut successors = table.pairs_of(state).flat_map(|pair| table.successors(pair));
        successors.any(|next| label[next] == label[state])
    };
    match (0..table.states()).find(returns) {
        Some(state) => Err(Error::Diverges { state, cause: Divergence::Compounds }),
        None => Ok(()),
    }
}

/// At γ = 1 the values are finite if staying for ever loses on average wherever it is possible, and
/// is nowhere forced.
///
/// The best average soft reward in an end component lies between the least and the greatest change
/// that a sweep makes there, so the components are swept until each one's sign is known.
pub(super) fn refuse_divergence(bellman: &Bellman) -> Result<()> {
    let Bellman { table, alpha, .. } = *bellman;
    let EndComponents { members: mut undecided, stays } = EndComponents::find(table, |_| true);
    let pairs = |states: &[usize]| -> Vec<usize> {
        states.iter().flat_map(|&state| table.pairs_of(state)).collect()
    };
    let closed = |states: &[usize]| pairs(states).iter().all(|&pair| stays[pair]);
    let mut traps: Vec<usize> =
        undecided.iter().filter(|states| closed(states)).map(|states| states[0]).collect();
    if alpha == 0.0 {
        // Free loops have been merged away, so a component that never pays must lose.
        let pays = |&pair: &usize| stays[pair] && table.rewards[pair] > 0.0;
        undecided.retain(|states| pairs(states).iter().any(pays));
    }

    let confined = confine(table, &stays);
    let confined = Bellman { table: &confined, ..*bellman };
    let (mut v, mut next) = (vec![0.0; table.states()], vec![0.0; table.states()]);
    let mut breaking_even = BTreeMap::new();
    for _ in 0..MAX_SWEEPS {
        if undecided.is_empty() {
            // A losing trap comes first, since leaving for it makes lingering worth nothing.
            traps.retain(|state| !breaking_even.contains_key(state));
            let losing = traps.first().map(|&state| (state, Divergence::Loses));
            return match losing.or(breaking_even.pop_first()) {
                Some((state, cause)) => Err(Error::Diverges { state, cause }),
                None => Ok(()),
            };
        }
        confined.sweep(&v, 0.0, &mut next)?;
        for states in std::mem::take(&mut undecided) {
            let gain = states.iter().fold(Extent::EMPTY, |gain, &s| gain.with(next[s] - v[s]));
            let norm = states.iter().map(|&s| v[s].abs().max(next[s].abs())).fold(0.0, f64::max);
            let rounding = bellman.rounding(norm);
            if gain.low > rounding {
                return Err(Error::Diverges { state: states[0], cause: Divergence::Gains });
            } else if gain.high < -rounding {
                continue;
            } else if gain.reach(0.0) > 3.0 * rounding {
                undecided.push(states);
            } else if alpha > 0.0 && !closed(&states) {
                breaking_even.insert(states[0], Divergence::Lingers);
            } else {
                breaking_even.insert(states[0], Divergence::Oscillates);
            }
        }
        // Whole steps would circle a periodic component for ever.
        v.iter_mut().zip(&next).for_each(|(old, new)| *old = 0.5 * *old + 0.5 * new);
    }
    Err(Error::Unsettled { sweeps: MAX_SWEEPS })
}

/// The table in which only the pairs that stay in an end component can be taken.
fn confine(table: &Table, stays: &[bool]) -> Table {
    let mut confined = Table::new(table.actions);
    for state in 0..table.states() {
        let inside = stays[table.pairs_of(state)].contains(&true);
        let forbidden = if inside { f64::NEG_INFINITY } else { 0.0 };
        for pair in table.pairs_of(state) {
            if stays[pair] {
                table
                    .row(pair)
                    .for_each(|(target, probability)| confined.push(target, probability));
                confined.end_row(table.rewards[pair]);
            } else {
                confined.push_certain_row(Target::new(state, true), forbidden);
            }
        }
    }
    confined
}

/// An MDP with the same values at α = 0 and γ = 1, in which no policy can loop for free.
///
/// Free loops give the operator many fixed points. All states of one share a value: that of its
/// best way out, or 0 for staying. So they are rewired as a binary tree, entered at the root, whose
/// free moves lead down it and then end the episode. One more action gives the second branch.
pub(super) struct Merged {
    pub table: Table,
    roots: Vec<usize>,
}

impl Merged {
    /// `None` if there are no free loops.
    pub fn free_loops(original: &Table) -> Option<Self> {
        let free = EndComponents::find(original, |pair| original.rewards[pair] == 0.0);
        if free.members.is_empty() {
            return None;
        }
        let mut roots: Vec<usize> = (0..original.states()).collect();
        let mut branches = vec![None; original.states()];
        for states in &free.members {
            let node = |index: usize| match states.get(index) {
                Some(&state) => Target::new(state, false),
                None => Target::new(states[0], true),
            };
            for (index, &state) in states.iter().enumerate() {
                roots[state] = states[0];
                branches[state] = Some((node(2 * index + 1), node(2 * index + 2)));
            }
        }

        let mut table = Table::new(original.actions + 1);
        let copy_row = |table: &mut Table, pair: usize| {
            for (target, probability) in original.row(pair) {
                table.push(Target::new(roots[target.state()], target.ends()), probability);
            }
            table.end_row(original.rewards[pair]);
        };
        for (state, branches) in branches.into_iter().enumerate() {
            for pair in original.pairs_of(state) {
                match branches {
                    Some((left, _)) if free.stays[pair] => table.push_certain_row(left, 0.0),
                    _ => copy_row(&mut table, pair),
                }
            }
            match branches {
                Some((_, right)) => table.push_certain_row(right, 0.0),
                None => copy_row(&mut table, original.pairs_of(state).start),
            }
        }
        Some(Self { table, roots })
    }

    /// The original's values, from those of the merged MDP.
    pub fn expand(&self, v: &[f64]) -> Vec<f64> {
        self.roots.iter().map(|&root| v[root]).collect()
    }
}
