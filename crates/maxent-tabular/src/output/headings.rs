use std::f64::consts::FRAC_PI_4;

use crate::{Grid, Mdp};

/// An action whose mean step is shorter than this many cells has no direction.
const SHORTEST_MEAN_STEP: f64 = 0.1;

impl Grid {
    /// Where each action heads, in eighths of a turn clockwise from the right.
    ///
    /// It is the direction of the action's mean step to a neighbouring cell, so no task has to
    /// declare it; slips to either side cancel.
    pub(crate) fn headings(self, mdp: &Mdp) -> Vec<Option<usize>> {
        let live = || (0..mdp.states()).filter(|&state| !mdp.is_terminal(state));
        let heading = |action| {
            let (mut down, mut right) = (0.0, 0.0);
            for state in live() {
                for outcome in mdp.outcomes(state, action) {
                    let (from, to) = (self.cell(state), self.cell(outcome.next_state));
                    if from.0.abs_diff(to.0) <= 1 && from.1.abs_diff(to.1) <= 1 {
                        down += outcome.probability * (to.0 as f64 - from.0 as f64);
                        right += outcome.probability * (to.1 as f64 - from.1 as f64);
                    }
                }
            }
            let moves = f64::hypot(down, right) >= SHORTEST_MEAN_STEP * live().count() as f64;
            moves.then(|| (down.atan2(right) / FRAC_PI_4).round().rem_euclid(8.0) as usize)
        };
        (0..mdp.actions()).map(heading).collect()
    }
}
