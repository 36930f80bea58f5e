//! The tuned kernels for Burn's flex backend.

mod adam;
mod bridge;
mod dense;
mod gaussian;
mod matrix;
pub mod pool;
mod rows;
mod scratch;

pub use adam::adam_step;
pub use bridge::accepts;
pub use dense::dense_stack;
pub use gaussian::squashed_gaussian;

/// Compiles a block for each family of vector instructions, and runs the best that this CPU has.
/// What the block calls must be `#[inline(always)]` to be compiled with it.
macro_rules! vectorised {
    ($body:block) => {
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || $body,
        )
    };
}
use vectorised;
