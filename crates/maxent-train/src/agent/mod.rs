//! Learning algorithms as a trait, and the parts that they are made of.
//!
//! The example `own_agent` builds TD3 from them.

mod choices;
mod critics;
mod model;
mod temperature;
mod turn;

use burn::tensor::Tensor;
pub use choices::Choices;
pub use critics::{Bonus, Critics};
use dyn_clone::DynClone;
use maxent_nets::{AnyNetwork, Head};
pub(crate) use model::overwrite;
pub use model::{Model, State};
pub use temperature::Temperature;
pub use turn::{PassedStates, TensorBatch, Turn, Update};

/// A learning algorithm. [`TrainerBuilder::agent`](crate::TrainerBuilder::agent) gives it the loop,
/// replay, hindsight, evaluation and checkpoints.
///
/// A run resumes exactly if all that an update changes is in [`state`](Self::state), and all of its
/// randomness comes from the batch.
pub trait Agent: DynClone + Send + Sync {
    /// Its name in checkpoints, so that no other agent goes on from one.
    fn name(&self) -> &'static str;

    /// Learns from one batch.
    fn update(&mut self, turn: &Turn) -> Update;

    /// The network that acts in training, as it is now.
    fn policy(&self) -> AnyNetwork;

    /// The one that is evaluated, saved and exported.
    fn policy_to_keep(&self) -> AnyNetwork {
        self.policy()
    }

    /// How their output becomes an action.
    fn head(&self) -> Head;

    /// Its critics.
    fn critics(&self) -> &Critics;

    /// Every tensor that an update changes.
    fn state(&mut self) -> State<'_>;

    /// `[1]`: the temperature in the critics' units, if it has one.
    fn alpha(&self) -> Option<Tensor<1>> {
        None
    }

    /// Whether its batches carry noise.
    fn needs_noise(&self) -> bool {
        false
    }

    /// Whether a GPU may record an update and replay it. For that, an update must read nothing back
    /// to the host, upload nothing, and depend on nothing there but the [`Turn`].
    fn can_be_captured(&self) -> bool {
        false
    }
}

dyn_clone::clone_trait_object!(Agent);
