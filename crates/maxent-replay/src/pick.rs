use serde::{Deserialize, Serialize};

/// One stored step. It names the same step for as long as its episode is stored, and none after.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pick {
    /// The episode's id: how many episodes were inserted before it.
    pub episode: u64,
    /// The step within the episode, from 0.
    pub step: usize,
}
