//! The fused kernels for WGPU, in CubeCL.
//!
//! On a GPU a small update costs what its launches cost, so each kernel does all that it can
//! without waiting for another. They use f32, shared memory and barriers, which every vendor has.

mod adam;
mod bridge;
pub mod categorical;
mod columns;
mod dense;
mod gaussian;
mod join;
mod losses;
mod norm;
mod product;
mod sum;

pub use adam::adam_step;
pub use bridge::{accepts, is_wgpu, memory_id};
pub use columns::constrain;
pub use dense::{dense_stack, fits};
pub use gaussian::squashed_gaussian;
pub use join::join_columns;
pub use losses::{mean_actor_loss, mean_critic_loss};
