//! An agent with its schedule, and what feeds it on a device.

mod captured;
mod packed;
mod runner;
mod scheduled;

pub(crate) use packed::{PackedBatch, ValueRange};
pub(crate) use runner::Runner;
pub use scheduled::Learner;
