//! An agent with its schedule, and what feeds it on a device.

mod captured;
mod in_task_units;
mod packed;
mod rewards;
mod runner;
mod schedule;
mod units;

pub use in_task_units::Learner;
pub(crate) use packed::PackedBatch;
pub(crate) use runner::Runner;
pub(crate) use schedule::share_by_updates;
pub(crate) use units::Seen;
