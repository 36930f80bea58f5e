//! Decisions at t = 0 to T, solved backwards from the last.

use maxent_core::require;

use super::{
    SolveConfig,
    sweep::Bellman,
    values::{Decision, Values},
};
use crate::{Mdp, Result};

/// The most numbers that `q`, `v` and `policy` may hold together: 4 GiB.
const MAX_NUMBERS: usize = 1 << 29;

/// Refuses a horizon whose results would not fit in memory.
pub(super) fn check_size(mdp: &Mdp, config: &SolveConfig) -> Result<()> {
    let longest = (MAX_NUMBERS / (2 * mdp.table.pairs() + mdp.states())).saturating_sub(1);
    let horizon = config.horizon.unwrap_or(0);
    let allowed = format_args!("at most {longest} for this MDP, or the results exceed 4 GiB");
    Ok(require(horizon <= longest, "horizon", horizon, allowed)?)
}

pub(super) fn induct(mdp: &Mdp, config: &SolveConfig, decision: Decision) -> Result<Values> {
    check_size(mdp, config)?;
    let bellman = Bellman::new(&mdp.table, config.alpha, config.gamma);
    let mut values = Values::zeros(mdp, config.steps());
    let (mut later, mut error) = (vec![0.0; mdp.states()], 0.0);
    for step in (0..config.steps()).rev() {
        error = values.fill_step(mdp, &bellman, step, &later, error, decision)?;
        later.copy_from_slice(&values.v[step * mdp.states()..][..mdp.states()]);
    }
    values.within(&bellman, config.tolerance)
}
