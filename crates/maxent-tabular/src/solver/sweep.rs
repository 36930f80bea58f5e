//! One application of the optimality operator to state values, and what rounding does to it.

use rayon::prelude::*;

use crate::{Error, Result, model::Table, soft::soft_maxima};

/// The most sweeps that one solution may take.
pub(super) const MAX_SWEEPS: usize = 5_000_000;

/// The least and the greatest of some numbers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    pub low: f64,
    pub high: f64,
}

impl Extent {
    pub const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY };

    /// Keeps several extents side by side, so that it vectorises.
    fn of(numbers: &[f64]) -> Self {
        let (groups, rest) = numbers.as_chunks::<8>();
        let (mut lows, mut highs) = ([Self::EMPTY.low; 8], [Self::EMPTY.high; 8]);
        for group in groups {
            for ((low, high), &number) in lows.iter_mut().zip(&mut highs).zip(group) {
                Self { low: *low, high: *high } = Self { low: *low, high: *high }.with(number);
            }
        }
        let lanes = lows.into_iter().zip(highs).map(|(low, high)| Self { low, high });
        rest.iter().copied().fold(lanes.fold(Self::EMPTY, Self::join), Self::with)
    }

    #[inline(always)]
    pub fn with(self, number: f64) -> Self {
        self.join(Self { low: number, high: number })
    }

    /// Plain comparisons are several times faster than `f64::min`, which looks out for NaN.
    #[inline(always)]
    fn join(self, other: Self) -> Self {
        Self {
            low: if other.low < self.low { other.low } else { self.low },
            high: if other.high > self.high { other.high } else { self.high },
        }
    }

    /// The greatest distance from `centre`.
    pub fn reach(self, centre: f64) -> f64 {
        f64::max(self.high - centre, centre - self.low)
    }
}

/// What a sweep did.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sweep {
    pub values: Extent,
    pub changes: Extent,
}

/// The operator T v = softmaxα (r + γ E v).
#[derive(Clone, Copy)]
pub(super) struct Bellman<'a> {
    pub table: &'a Table,
    pub alpha: f64,
    pub gamma: f64,
    /// A bound on the rounding error of T v, relative to the [`scale`](Self::scale) of v and T v.
    pub relative_rounding: f64,
}

impl<'a> Bellman<'a> {
    pub fn new(table: &'a Table, alpha: f64, gamma: f64) -> Self {
        // Each term of the two sums is rounded twice, by half an epsilon. The constant covers the
        // remaining operations, `exp` and `ln`.
        let roundings = (table.longest_row() + table.actions + 8) as f64;
        Self {
            table,
            alpha: if table.actions == 1 { 0.0 } else { alpha },
            gamma,
            relative_rounding: roundings * f64::EPSILON * gamma.max(1.0),
        }
    }

    /// What errors are relative to, for values of this sup norm.
    pub fn scale(&self, norm: f64) -> f64 {
        norm.max(self.alpha * (self.table.actions as f64).ln())
    }

    /// A bound on the rounding error of one sweep over values of this sup norm.
    ///
    /// The rewards need no term: an action weighs on v only if its q is near v.
    pub fn rounding(&self, norm: f64) -> f64 {
        let scale = self.scale(norm);
        // Below the normal range, f64 loses relative precision.
        if scale == 0.0 { 0.0 } else { self.relative_rounding * scale.max(f64::MIN_POSITIVE) }
    }

    /// Sets `next` to T `v` + `bonus`.
    pub fn sweep(&self, v: &[f64], bonus: f64, next: &mut [f64]) -> Result<Sweep> {
        let table = self.table;
        let empty = (Extent::EMPTY, Extent::EMPTY, true);
        let (values, changes, finite) = table
            .blocks(next, 1)
            .map_init(Vec::new, |q, (first, next)| {
                q.resize(next.len() * table.actions, 0.0);
                table.back_up(first, self.gamma, v, q);
                soft_maxima(q, self.alpha, next);
                let (changes, mut finite) = (&mut q[..next.len()], true);
                for ((new, old), change) in next.iter_mut().zip(&v[first..]).zip(&mut *changes) {
                    *new += bonus;
                    *change = *new - old;
                    finite &= new.is_finite();
                }
                (Extent::of(next), Extent::of(changes), finite)
            })
            .reduce(|| empty, |a, b| (a.0.join(b.0), a.1.join(b.1), a.2 && b.2));
        if !finite {
            check_finite(next, 1)?;
        }
        Ok(Sweep { values, changes })
    }
}

/// Refuses values that have overflowed. There are `per_state` of them for each state.
pub(super) fn check_finite(values: &[f64], per_state: usize) -> Result<()> {
    match values.iter().position(|value| !value.is_finite()) {
        Some(index) => Err(Error::Overflow { state: index / per_state }),
        None => Ok(()),
    }
}
