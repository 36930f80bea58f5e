//! What every part of maxent shares: the [`Env`] and [`GoalRule`] traits, spaces, [`Episode`]s and
//! seeded random streams. It does not depend on Burn.

mod atomic;
mod audit;
mod check;
mod demonstration;
mod density;
mod env;
mod episode;
mod error;
pub mod floats;
mod frame;
mod goal;
mod interrupt;
mod layout;
mod ranking;
mod rng;
mod scene;
mod setting;
mod space;
mod spec;
mod spread;
mod witness;

pub use atomic::{sync_if_supported, write_atomically};
pub use audit::{AuditError, Endings, GoalAudit};
pub use check::{CheckError, check_env};
pub use demonstration::Demonstration;
pub use density::Density;
pub use env::Env;
pub use episode::{Ending, Episode};
pub use error::EnvError;
pub use frame::Frame;
pub use goal::{GoalOutcome, GoalQuery, GoalRule, NO_GOAL_RULE, judge_checked};
pub use interrupt::Interrupt;
pub use layout::{ActionField, Choices, Field, Layout, MASK_FIELD, WholeType};
pub use ranking::{Ranking, Unrankable};
pub use rng::{Rng, Stream};
pub use scene::{Paint, Shape};
pub use setting::{SettingError, nearest_name, require, require_within};
pub use space::{Action, ActionSpace, Bounds, EqualParts};
pub use spec::{EnvSpec, Observation, Step};
pub use spread::{NARROWEST_GOAL, goal_spreads};
pub use witness::Witness;

/// An error from code that a user plugs in.
pub type BoxedError = Box<dyn std::error::Error + Send + Sync>;
