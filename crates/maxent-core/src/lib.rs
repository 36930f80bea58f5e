//! What every part of maxent shares: the [`Env`] and [`GoalRule`] traits, spaces, [`Episode`]s and
//! seeded random streams. It does not depend on Burn.

mod atomic;
mod check;
mod density;
mod env;
mod episode;
pub mod floats;
mod goal;
mod ranking;
mod rng;
mod scene;
mod setting;
mod space;

pub use atomic::write_atomically;
pub use check::{CheckError, check_env};
pub use density::Density;
pub use env::{Env, EnvError, EnvSpec, Observation, Step};
pub use episode::{Ending, Episode};
pub use goal::{GoalOutcome, GoalQuery, GoalRule};
pub use ranking::{Ranking, Unrankable};
pub use rng::{Rng, Stream};
pub use scene::{Paint, Shape};
pub use setting::{SettingError, nearest_name, require, require_within};
pub use space::{Action, ActionSpace, Bounds};

/// An error from code that a user plugs in.
pub type BoxedError = Box<dyn std::error::Error + Send + Sync>;
