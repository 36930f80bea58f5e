//! Runs on disk, as the command line has them: settings, logs, checkpoints, the best policy, videos,
//! reports and studies. A [`Lab`] does all of that for your own tasks, networks and agents too.
//!
//! ```no_run
//! use maxent_run::{Lab, Request};
//!
//! let lab = Lab::default().notes(|note| eprintln!("{note}"));
//! let trained = lab.train("runs/pendulum", &Request::task("pendulum").set("until_return", -200))?;
//! let trial = lab.evaluate(trained.best(), &Request::default().set("eval.episodes", 100))?;
//! println!("{:?}", trial.evaluation);
//! # Ok::<(), maxent_run::Error>(())
//! ```
//!
//! An [`Error`] names its cause and what to do, and can be downcast to the error of the crate that it
//! came from.
//!
#![doc = include_str!("../reference.md")]

mod adapter;
mod backend;
mod catalogue;
mod files;
#[cfg(feature = "wgpu")]
mod gpu;
mod lab;
mod opened;
mod policies;
mod report;
mod request;
mod run;
mod settings;
mod study;
pub mod text;
mod video;

pub use adapter::Adapter;
pub use anyhow::{Error, Result};
pub use backend::{Backend, BackendError};
pub use catalogue::{
    GYM_PREFIX, paper_preset, preset, preset_names, task, task_with, textbook_preset,
};
pub use files::{
    BEST_FILE, CHECKPOINT_FILE, CONFIG_FILE, POLICY_FILE, REPORT_FILE, check_kind, write_file,
};
pub use lab::Lab;
pub use policies::{Trial, best_policy_file};
pub use report::{DEFAULT_SUCCESS_RATE, Report, report};
pub use request::{Base, Request};
pub use run::{InUse, Outcome, Run};
pub use settings::{Settings, Setup};
pub use study::{Shard, StudyOutcome};
