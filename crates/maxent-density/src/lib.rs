//! Trajectory densities and the formulas of Maximum Entropy-based Prioritization (MEP).
//!
//! [`MixtureDensity`] tells common trajectories from rare ones: it turns each into a few
//! [`Waypoints`] and fits a Gaussian [`Mixture`] to them, with linfa. [`formulas`] has the paper's
//! quantities, and [`GoalDensity`] tells rare single goals. The crate does not depend on Burn.
//!
//! ```
//! use maxent_core::{Density, Episode, Observation, Rng, Step};
//! use maxent_density::{MixtureConfig, MixtureDensity};
//!
//! let moved_to = |end: f32| {
//!     let mut episode = Episode::start(&Observation::with_goals([], [0.0], [1.0]), 1);
//!     let observation = Observation::with_goals([], [end], [1.0]);
//!     episode.push(&[0.0], &Step { observation, ..Step::default() });
//!     episode
//! };
//! let (still, moved) = (moved_to(0.0), moved_to(0.5));
//! let episodes = [&still, &still, &still, &moved];
//!
//! let density = MixtureDensity::new(MixtureConfig::default())?;
//! let parameters = density.fit(&episodes, &mut Rng::new(0))?;
//! let scores = density.log_densities(&parameters, &episodes);
//! assert!(scores[3] < scores[0]);
//! # Ok::<(), maxent_core::BoxedError>(())
//! ```
//!
#![doc = include_str!("../reference.md")]

mod config;
mod density;
mod error;
mod fit;
pub mod formulas;
mod goals;
mod mixture;
mod waypoints;

pub use config::MixtureConfig;
pub use density::MixtureDensity;
pub use error::DensityError;
pub use goals::GoalDensity;
pub use mixture::{Component, Mixture};
pub use waypoints::{Waypoints, point_dim};
