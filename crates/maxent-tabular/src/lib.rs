//! Finite MDPs and their exact soft solutions, in `f64`.
//!
//! Make an [`Mdp`] from a table of outcomes, a JSON file or a [`builtin`] name, then [`solve`] it.
//! [`MdpEnv`] turns the same MDP into a task, so that a learner can be checked against the answer.
//!
//! ```
//! use maxent_tabular::{SolveConfig, builtin, solve};
//!
//! let mdp = builtin("cliff-walk").unwrap();
//! let solution = solve(&mdp, &SolveConfig::new(0.0, 1.0))?;
//! assert!((solution.objective.total + 13.0).abs() < 1e-9);
//! # Ok::<(), maxent_tabular::Error>(())
//! ```
//!
//! Arrays are flat: action values and policies are indexed `state * actions + action`, with a
//! leading time axis under a horizon. Work is spread over rayon's threads, and no result depends on
//! how many there are.
//!
#![doc = include_str!("../reference.md")]

mod elementary;
mod env;
mod error;
mod model;
mod operators;
mod output;
mod soft;
mod solver;

pub use env::MdpEnv;
pub use error::{Divergence, Error, Result};
pub use model::{Grid, Mdp, NAMES, Outcome, builtin};
pub use operators::{expectation_operator, optimality_operator};
pub use soft::{entropy, soft_maximum, soft_policy, soft_value};
pub use solver::{
    Objective, Solution, SolveConfig, Values, backward_induction, evaluate, objective,
    policy_iteration, solve, value_iteration,
};
