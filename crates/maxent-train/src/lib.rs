//! The learners of maxent and its one training loop.
//!
//! A [`Trainer`] joins a [`Task`] and a [`Config`] on a Burn device, and the caller steps it. A
//! [`Learner`] is the update rule alone, for use in a loop of your own, and an [`Agent`] is an
//! algorithm.
//!
#![doc = include_str!("../reference.md")]

pub mod agent;
mod algorithms;
mod builder;
mod checkpoint;
mod config;
mod error;
mod evaluate;
mod experience;
mod learner;
mod memory;
mod metrics;
mod networks;
mod task;
mod trainer;
mod warning;

pub use agent::{Agent, PassedStates, TensorBatch, Update};
pub use builder::TrainerBuilder;
pub use checkpoint::Checkpoint;
pub use config::{
    Algorithm, Change, Config, ConfigError, EvalConfig, ExplorationConfig, ReplayKind, SuccessAt,
    TemperatureConfig, ValueUnits, typed_value,
};
pub use error::TrainError;
pub use evaluate::{Evaluation, Evaluator};
pub use learner::Learner;
pub use memory::{check_memory, memory_needed};
pub use metrics::{Losses, Metrics};
pub use networks::{NetworkShape, Networks};
pub use task::Task;
pub use trainer::Trainer;
pub use warning::Warning;
