use crate::{BoxedError, Episode, Rng};

/// A model of how common trajectories are, by which MEP finds the rare ones.
///
/// It holds settings only. A fit gives plain numbers, which replay keeps and saves, so that any
/// density can be refitted on another thread and resumed exactly.
pub trait Density: Send + Sync {
    /// Fits the model to `episodes` and returns its parameters.
    fn fit(&self, episodes: &[&Episode], rng: &mut Rng) -> Result<Vec<f64>, BoxedError>;

    /// The log-density of each episode under `parameters` that [`fit`](Density::fit) returned.
    /// An episode's value must not depend on which others are scored with it.
    fn log_densities(&self, parameters: &[f64], episodes: &[&Episode]) -> Vec<f64>;
}
