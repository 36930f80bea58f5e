//! Iterates to the operator's fixed point, and proves how close it came.
//!
//! Each proof rests on the last sweeps alone, so any shortcut may be taken on the way there.

use super::{
    policy_step::{self, MAX_EXACT_STATES},
    sweep::{Bellman, MAX_SWEEPS, Sweep, check_finite},
    undiscounted::{self, Merged},
};
use crate::{
    Error, Result,
    soft::{maximum, norm},
};

/// A residual that does not halve in this many sweeps would not be done within [`MAX_SWEEPS`].
const MAX_SWEEPS_TO_HALVE: usize = 150_000;

/// The most sweeps between the policy steps of [`Method::Mixed`].
const MAX_INTERVAL: usize = 2000;

/// Relative changes below this may be rounding errors that circle a periodic MDP.
const MAY_BE_NOISE: f64 = 1e-6;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Method {
    ValueIteration,
    PolicyIteration,
    /// Value iteration. On a small MDP it spends about as long again on exact policy steps, and
    /// goes on to the limit of `f64`.
    Mixed,
}

/// How to iterate, and when to stop.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub method: Method,
    pub tolerance: f64,
    pub max_sweeps: usize,
}

impl Method {
    pub fn until(self, tolerance: f64) -> Plan {
        Plan { method: self, tolerance, max_sweeps: MAX_SWEEPS }
    }
}

/// State values, and a bound on their error.
pub(super) struct Estimate {
    pub v: Vec<f64>,
    pub error: f64,
    pub sweeps: usize,
}

/// Iterates until the error is within the tolerance, or as small as rounding allows.
pub(super) fn fixed_point(bellman: &Bellman, plan: Plan) -> Result<Estimate> {
    let Bellman { table, alpha, gamma, .. } = *bellman;
    if alpha == 0.0 && table.rewards.chunks(table.actions).all(|rewards| maximum(rewards) == 0.0) {
        // Exactly 0, which no relative bound could prove.
        return Ok(Estimate { v: vec![0.0; table.states()], error: 0.0, sweeps: 0 });
    }
    if gamma > 1.0 {
        undiscounted::refuse_cycles(table)?;
    } else if gamma == 1.0 {
        let merged = if alpha == 0.0 { Merged::free_loops(table) } else { None };
        if let Some(merged) = merged {
            let bellman = Bellman::new(&merged.table, alpha, gamma);
            undiscounted::refuse_divergence(&bellman)?;
            let estimate = Iteration::new(&bellman, plan).solve()?;
            return Ok(Estimate { v: merged.expand(&estimate.v), ..estimate });
        }
        undiscounted::refuse_divergence(bellman)?;
    }
    Iteration::new(bellman, plan).solve()
}

struct Iteration<'a> {
    bellman: &'a Bellman<'a>,
    plan: Plan,
    /// The sweeps between policy steps, if there are any.
    interval: Option<usize>,
    /// Whether to go on past the tolerance, because that costs next to nothing.
    polish: bool,
    /// Whether any outcome ends the episode.
    ends: bool,
    sweeps: usize,
}

/// What the contraction by γ says about the values after a sweep.
struct Contraction {
    /// What to add to every value.
    shift: f64,
    /// The error after that.
    error: f64,
    /// The scale of the shifted values.
    scale: f64,
    /// How far the changes are from what the shift accounts for.
    residual: f64,
    rounding: f64,
}

impl Contraction {
    /// Leaves room for the last backup, and for the scale's own error.
    fn proves(&self, tolerance: f64) -> bool {
        self.error + 2.0 * self.rounding <= tolerance * (self.scale - self.error)
    }
}

impl<'a> Iteration<'a> {
    fn new(bellman: &'a Bellman<'a>, plan: Plan) -> Self {
        let (table, method) = (bellman.table, plan.method);
        let polish = method == Method::Mixed && table.states() <= MAX_EXACT_STATES;
        let interval = match method {
            _ if bellman.gamma > 1.0 => None,
            Method::PolicyIteration => Some(1),
            _ if polish => {
                let cost_in_sweeps = table.states().pow(3) / (8 * table.targets.len());
                Some(cost_in_sweeps.clamp(1, MAX_INTERVAL))
            }
            _ => None,
        };
        let ends = table.targets.iter().any(|target| target.ends());
        Self { bellman, plan, interval, polish, ends, sweeps: 0 }
    }

    fn solve(mut self) -> Result<Estimate> {
        let tolerance = self.plan.tolerance;
        let target = if self.polish { 0.0 } else { tolerance };
        let mut v = vec![0.0; self.bellman.table.states()];
        let bellman = self.bellman;
        let found = self.run(&mut v, 0.0, |_, found| {
            // After a poor policy, the operands and their rounding can dwarf the result.
            let least_rounding = found.rounding <= 8.0 * bellman.rounding(found.scale);
            found.proves(target) || (found.residual <= found.rounding && least_rounding)
        })?;
        v.iter_mut().for_each(|value| *value += found.shift);
        check_finite(&v, 1)?;

        let mut error = found.error;
        if self.ends && !found.proves(tolerance) && self.bracket_may_help(tolerance) {
            error = error.min(self.bracket(&v)?);
        }
        Ok(Estimate { v, error, sweeps: self.sweeps })
    }

    /// A bracket is never tighter than a few roundings.
    fn bracket_may_help(&self, tolerance: f64) -> bool {
        self.bellman.gamma >= 1.0 || tolerance > 4.0 * self.bellman.relative_rounding
    }

    /// Bounds the error of `v` by values u with T u < u, which lie above the fixed point, and
    /// values l with T l > l, which lie below. That needs no contraction: the bound grows with the
    /// length of an episode, not with 1 / (1 − γ).
    fn bracket(&mut self, v: &[f64]) -> Result<f64> {
        let margin = 4.0 * self.bellman.rounding(norm(v));
        let mut error = 0.0;
        for bonus in [margin, -margin] {
            let mut side = v.to_vec();
            self.run(&mut side, bonus, |sweep, found| {
                sweep.changes.reach(0.0) + found.rounding < margin
            })?;
            error = side.iter().zip(v).map(|(side, v)| (side - v).abs()).fold(error, f64::max);
        }
        Ok(error)
    }

    /// Moves `v` towards the fixed point of T + `bonus`, until a sweep is `done`.
    fn run(
        &mut self,
        v: &mut Vec<f64>,
        bonus: f64,
        done: impl Fn(&Sweep, &Contraction) -> bool,
    ) -> Result<Contraction> {
        let mut next = vec![0.0; v.len()];
        let (mut last_residual, mut may_restart) = (f64::INFINITY, bonus == 0.0);
        let mut wait = self.interval.unwrap_or(MAX_SWEEPS);
        let mut policy_step_due = self.sweeps + wait;
        let (mut to_halve, mut give_up_at) = (f64::INFINITY, usize::MAX);
        while self.sweeps < self.plan.max_sweeps.min(give_up_at) {
            self.sweeps += 1;
            let sweep = self.bellman.sweep(v, bonus, &mut next)?;
            let found = self.contraction(&sweep);
            if done(&sweep, &found) {
                *v = next;
                return Ok(found);
            }
            if let Some(interval) = self.interval.filter(|_| self.sweeps >= policy_step_due) {
                let taken = policy_step::take(self.bellman, v, &mut next);
                wait = if taken { interval } else { 2 * wait };
                if wait > MAX_INTERVAL && std::mem::take(&mut may_restart) {
                    // The greedy policy is stuck in a loop that costs little. From below the fixed
                    // point, no greedy policy loops.
                    next = policy_step::uniform_values(self.bellman).unwrap_or(next);
                    wait = interval;
                }
                policy_step_due = self.sweeps + wait;
            } else if (last_residual..MAY_BE_NOISE * found.scale).contains(&found.residual) {
                // Half a step damps an oscillation that rounding would keep alive.
                next.iter_mut().zip(&*v).for_each(|(new, old)| *new = 0.5 * *new + 0.5 * old);
            }
            last_residual = found.residual;
            if found.residual <= 0.5 * to_halve {
                (to_halve, give_up_at) = (found.residual, self.sweeps + MAX_SWEEPS_TO_HALVE);
            }
            std::mem::swap(v, &mut next);
        }
        Err(Error::Unsettled { sweeps: self.sweeps })
    }

    /// If no episode ends, a change that all states share just repeats, discounted, so its whole
    /// future can be added at once (MacQueen's bounds).
    fn contraction(&self, &Sweep { values, changes }: &Sweep) -> Contraction {
        let gamma = self.bellman.gamma;
        let extrapolate = !self.ends && gamma < 1.0 && (changes.low > 0.0 || changes.high < 0.0);
        let shared = if extrapolate { 0.5 * changes.low + 0.5 * changes.high } else { 0.0 };
        let shift = if extrapolate { shared * gamma / (1.0 - gamma) } else { 0.0 };
        let residual = changes.reach(shared);
        let norm = values.reach(-shift);
        let largest_operand = norm.max(values.reach(0.0) + gamma.min(1.0) * changes.reach(0.0));
        let rounding = self.bellman.rounding(largest_operand.min(f64::MAX));
        let error =
            if gamma < 1.0 { (gamma * residual + rounding) / (1.0 - gamma) } else { f64::INFINITY };
        Contraction { shift, error, scale: self.bellman.scale(norm), residual, rounding }
    }
}
