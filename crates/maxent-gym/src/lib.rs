//! Any Gymnasium environment as an [`Env`](maxent_core::Env), run by a Python worker process.
//!
//! Nothing links to Python: the worker's code is embedded here and handed to an interpreter that
//! has Gymnasium. Workers need a Unix system.
//!
//! ```no_run
//! use maxent_core::{Action, Env};
//! use maxent_gym::{GymConfig, GymEnv};
//!
//! let mut env = GymEnv::spawn("FetchReach-v4", &GymConfig::default())?;
//! env.reset(0)?;
//! let step = env.step(Action::Continuous(&[1.0, 0.0, 0.0, 0.0]))?;
//! println!("{}", step.reward);
//! # Ok::<(), maxent_core::EnvError>(())
//! ```
//!
#![doc = include_str!("../reference.md")]

mod config;
mod datasets;
mod env;
mod options;
mod pool;
mod process;
mod protocol;
mod setup;
mod table;
mod worker;

pub use config::GymConfig;
pub use datasets::Datasets;
pub use env::GymEnv;
pub use options::EnvOptions;
pub use pool::GymPool;
pub use setup::set_up_python;
pub use table::{Outcome, TransitionTable, transition_table};
