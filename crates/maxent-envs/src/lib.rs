//! The built-in tasks of maxent.
//!
//! Each is an [`Env`](maxent_core::Env) whose episodes depend only on the reset seed and the
//! actions. Build one by its type, or by its name with [`make`].
//!
//! ```
//! use maxent_core::Action;
//!
//! let mut env = maxent_envs::make("push")?;
//! env.reset(0)?;
//! let step = env.step(Action::Continuous(&[1.0, 0.0]))?;
//! assert_eq!((step.reward, step.success), (-1.0, Some(false)));
//! # Ok::<(), maxent_core::EnvError>(())
//! ```
//!
#![doc = include_str!("../reference.md")]

mod bit_flip;
mod cartpole;
mod catalogue;
mod goal_task;
mod labyrinth;
mod maze;
mod mountain_car;
mod multi_goal;
mod pendulum;
mod plane;
mod point_maze;
mod rules;
mod table;
mod table_tasks;

pub use bit_flip::BitFlip;
pub use cartpole::CartPole;
pub use catalogue::{NAMES, make, summary};
pub use labyrinth::Labyrinth;
pub use mountain_car::MountainCar;
pub use multi_goal::MultiGoal;
pub use pendulum::Pendulum;
pub use point_maze::PointMaze;
pub use table_tasks::{Push, Slide};
