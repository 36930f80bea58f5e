//! MDPs: their storage, and the ways to make one.

mod builder;
mod builtin;
mod grid;
mod json;
mod make;
mod mdp;
mod probabilities;
mod table;

pub use builtin::{NAMES, builtin};
pub use grid::Grid;
pub use mdp::{Mdp, Outcome};
pub(crate) use table::{Table, Target};
