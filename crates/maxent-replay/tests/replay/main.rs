//! Replay through its public API, on a task whose every number tells where it came from.

mod line;
mod mep;
mod n_step;
mod open;
mod per;
mod refusals;
mod relabelling;
mod saving;
mod storage;
