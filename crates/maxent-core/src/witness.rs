use serde::{Deserialize, Serialize};

use crate::{Env, EnvSpec, Episode, Interrupt};

const MOST_STEPS: usize = 200;

/// The start of a training episode, by which to tell whether another instance is the same task.
///
/// An instance that does not repeat it lacks something that the first had, such as a curriculum's
/// level or a wrapper's statistics.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Witness {
    seed: u64,
    actions: Vec<f32>,
    /// CRC-32C of the observations and rewards.
    digest: u32,
}

impl Witness {
    /// The witness of the first steps of an episode that began with `seed`.
    pub fn new(seed: u64, episode: &Episode) -> Self {
        let steps = episode.len().min(MOST_STEPS);
        let mut numbers: Vec<f32> = (0..=steps).flat_map(|t| episode.input(t)).collect();
        numbers.extend((0..steps).map(|t| episode.reward(t)));
        let actions = (0..steps).flat_map(|t| episode.action(t)).copied().collect();
        Self { seed, actions, digest: crc32c::crc32c(bytemuck::cast_slice(&numbers)) }
    }

    /// Whether the seed and the actions give the same steps in `env`, which must be reset after.
    /// False also if it fails, or once `interrupt` is raised.
    pub fn is_repeated_by(&self, env: &mut dyn Env, spec: &EnvSpec, interrupt: &Interrupt) -> bool {
        let Ok(mut episode) = Episode::begin(env, spec, self.seed) else { return false };
        for action in self.actions.chunks_exact(spec.actions.dim()) {
            if interrupt.is_raised() || !episode.repeat(env, spec, action).unwrap_or(false) {
                break;
            }
        }
        Self::new(self.seed, &episode) == *self
    }
}
