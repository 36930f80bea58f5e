//! The solvers. `reference.md` gives their equations and the proofs of their error bounds.

mod components;
mod config;
mod fixed_point;
mod horizon;
mod objective;
mod policy_step;
mod sweep;
mod undiscounted;
mod values;

pub use self::{
    config::SolveConfig,
    objective::{Objective, objective},
    values::Values,
};
use self::{
    fixed_point::{Method, fixed_point},
    sweep::Bellman,
    values::Decision,
};
use crate::{Mdp, Result, soft_value};

/// An MDP's optimal values and policy, ready to be shown: `Display` gives a readable table.
#[derive(Clone, Debug)]
pub struct Solution<'a> {
    /// What was solved.
    pub mdp: &'a Mdp,
    /// The settings that it was solved with.
    pub config: SolveConfig,
    /// q\*, v\* and π\*.
    pub values: Values,
    /// What π\* earns from the initial distribution.
    pub objective: Objective,
}

/// Finds the optimal soft values and policy, and splits the objective into return and entropy.
///
/// It uses backward induction under a horizon, and value iteration otherwise. An MDP of up to 2,048
/// states is solved to the limit of `f64`, with exact policy-iteration steps between the sweeps.
pub fn solve<'a>(mdp: &'a Mdp, config: &SolveConfig) -> Result<Solution<'a>> {
    let values = optimum(mdp, config, Method::Mixed)?;
    let objective = objective::of_optimum(mdp, &values, config)?;
    Ok(Solution { mdp, config: *config, values, objective })
}

/// Soft value iteration: applies the optimality operator until the error is proven to be within the
/// tolerance. Under a horizon it is [`backward_induction`].
pub fn value_iteration(mdp: &Mdp, config: &SolveConfig) -> Result<Values> {
    optimum(mdp, config, Method::ValueIteration)
}

/// Soft policy iteration: improves the policy to π ∝ exp(q / α) and evaluates it, in turn, until
/// the error is proven to be within the tolerance. Under a horizon it is [`backward_induction`].
///
/// Each evaluation is exact up to 2,048 states, and a fixed number of sweeps above that.
pub fn policy_iteration(mdp: &Mdp, config: &SolveConfig) -> Result<Values> {
    optimum(mdp, config, Method::PolicyIteration)
}

/// The optimal values and policy for decisions at t = 0 to `horizon`, from q = r at the last.
pub fn backward_induction(mdp: &Mdp, alpha: f64, gamma: f64, horizon: usize) -> Result<Values> {
    value_iteration(mdp, &SolveConfig { horizon: Some(horizon), ..SolveConfig::new(alpha, gamma) })
}

/// Soft policy evaluation: the soft values of `policy`.
///
/// Under a horizon T the policy is either one for all steps, or T + 1 of them in order of time.
pub fn evaluate(mdp: &Mdp, policy: &[f64], config: &SolveConfig) -> Result<Values> {
    config.check()?;
    let policy = mdp.checked_policy(policy, config.steps())?;
    if config.horizon.is_some() {
        return horizon::induct(mdp, config, Decision::Given(&policy));
    }
    let table = &mdp.table;
    let chain = table.under_policy(&policy, |state| {
        let pairs = table.pairs_of(state);
        let reward = || soft_value(&table.rewards[pairs.clone()], &policy[pairs], config.alpha);
        (!mdp.is_terminal(state)).then(reward)
    });
    let bellman = Bellman::new(&chain, 0.0, config.gamma);
    let estimate = fixed_point(&bellman, Method::Mixed.until(config.tolerance))?;
    Values::stationary(mdp, config, &estimate, Decision::Given(&policy))
}

fn optimum(mdp: &Mdp, config: &SolveConfig, method: Method) -> Result<Values> {
    config.check()?;
    if config.horizon.is_some() {
        return horizon::induct(mdp, config, Decision::Optimal);
    }
    let bellman = Bellman::new(&mdp.table, config.alpha, config.gamma);
    let estimate = fixed_point(&bellman, method.until(config.tolerance))?;
    Values::stationary(mdp, config, &estimate, Decision::Optimal)
}
