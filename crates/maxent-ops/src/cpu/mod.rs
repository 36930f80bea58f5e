//! The tuned kernels for Burn's flex backend.

mod adam;
#[cfg(target_arch = "x86_64")]
pub mod bf16;
mod bridge;
pub mod categorical;
mod columns;
mod curves;
mod dense;
mod gaussian;
mod join;
mod losses;
pub mod matrix;
mod member;
pub mod planned;
pub mod pool;
pub mod row_blocks;
mod rows;
mod scratch;
mod vector;

pub use adam::adam_step;
pub use bridge::accepts;
pub use columns::constrain;
pub use dense::dense_stack;
pub use gaussian::squashed_gaussian;
pub use join::join_columns;
pub use losses::{mean_actor_loss, mean_critic_loss};
