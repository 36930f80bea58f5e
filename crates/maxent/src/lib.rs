//! Maximum-entropy and multi-goal reinforcement learning on [Burn](https://burn.dev).
//!
//! ```no_run
//! use maxent::{Backend, Trainer};
//!
//! let task = maxent::task("push")?;
//! let mut config = maxent::preset(&task);
//! config.until_success = Some(0.9);
//!
//! let mut trainer = Trainer::new(task, config, &Backend::Cpu.device()?)?;
//! let evaluation = trainer.train()?;
//! println!("success rate {:?} after {} steps", evaluation.success_rate, trainer.steps());
//! trainer.policy()?.save("push.safetensors")?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Lab`] adds all that the command line has: run directories, reports and studies.
//!
//! The commonest items stand at the top; each module is a crate that can also be used alone.
//!
//! # Features
//! | Feature | Backend | Default |
//! |---|---|---|
//! | `flex` | Burn's CPU backend, with our tuned kernels | yes |
//! | `ndarray` | Burn's older, slower CPU backend | no |
//! | `wgpu` | any GPU, through Vulkan, Metal or DirectX 12 | no |

pub use burn::{self, tensor::Device};
pub use maxent_core::{
    self as core, Action, ActionSpace, Demonstration, Env, EnvError, EnvSpec, Field, GoalOutcome,
    GoalQuery, GoalRule, Layout, Observation, Rng, Step, check_env,
};
pub use maxent_density as density;
pub use maxent_envs as envs;
pub use maxent_gym as gym;
pub use maxent_loss as loss;
pub use maxent_nets::{self as nets, Decision, Network, Policy};
pub use maxent_ops as ops;
pub use maxent_replay as replay;
pub use maxent_report as report;
pub use maxent_run::{
    self as run, Adapter, Backend, BackendError, GYM_PREFIX, Lab, Request, paper_preset, preset,
    preset_names, task, task_with, textbook_preset,
};
pub use maxent_tabular as tabular;
pub use maxent_train::{
    self as train, Algorithm, Checkpoint, Config, Evaluation, ReplayKind, Task, TrainError, Trainer,
};
