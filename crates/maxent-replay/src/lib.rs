//! Episode replay with hindsight relabelling and prioritised selection. It does not depend on Burn.
//!
//! A [`Replay`] joins three parts that know nothing of each other's choices: a [`Store`] of whole
//! episodes, a [`Selector`] that picks steps from it ([`Uniform`], [`Mep`], [`Per`] or your own),
//! and the relabelling that [`HerConfig`] describes. What comes out is a [`Batch`] of plain numbers.
//!
//! ```
//! use maxent_core::{ActionSpace, EnvSpec, Episode, Observation, Rng, Step};
//! use maxent_replay::{Replay, ReplayConfig, Uniform};
//!
//! let actions = ActionSpace::unit_box(1);
//! let spec = EnvSpec { state_dim: 1, goal_dim: 0, actions, max_steps: None };
//! let mut replay = Replay::new(ReplayConfig::default(), &spec, Box::new(Uniform::new()))?;
//!
//! let mut episode = Episode::start(&Observation::plain([0.0]), 1);
//! let observation = Observation::plain([1.0]);
//! episode.push(&[0.5], &Step { observation, reward: 2.0, terminated: true, ..Step::default() });
//! replay.insert(episode)?;
//!
//! // A task with goals passes `env.goal_rule()` in place of `None`.
//! let batch = replay.sample(2, None, &mut Rng::new(0))?;
//! assert_eq!(batch.returns, [2.0, 2.0]);
//! assert_eq!(batch.discounts, [0.0, 0.0]);
//! # Ok::<(), maxent_replay::ReplayError>(())
//! ```
//!
#![doc = include_str!("../reference.md")]

mod batch;
mod config;
mod error;
mod her;
mod mep;
mod mep_per;
mod open;
mod other_sources;
mod per;
mod pick;
mod prefetch;
mod priorities;
mod refit;
mod replay;
mod saving;
mod selector;
mod skew;
mod step_table;
mod store;
mod sum_tree;

pub use batch::Batch;
pub use config::ReplayConfig;
pub use error::ReplayError;
pub use her::{HerConfig, HerStrategy};
pub use mep::{Mep, MepConfig};
pub use mep_per::MepPer;
pub use open::OpenEpisode;
pub use per::{Per, PerConfig};
pub use pick::Pick;
pub use replay::{MAX_DEMO_WEIGHT, Replay};
pub use selector::{Selection, Selector, SelectorStats, Uniform};
pub use skew::RankPower;
pub use store::Store;
