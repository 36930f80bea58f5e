use maxent_core::EnvError;
use serde::Deserialize;

use crate::{GymConfig, protocol::Request, worker::Worker};

/// The whole model of a finite task. States and actions are counted from 0.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct TransitionTable {
    /// `outcomes[state][action]` lists what may follow. A next state may appear more than once.
    pub outcomes: Vec<Vec<Vec<Outcome>>>,
    /// The probability of starting in each state, if the task gives it.
    pub initial: Option<Vec<f64>>,
    /// The numbers of rows and columns, where the states are a grid's cells in reading order.
    pub grid: Option<(usize, usize)>,
}

/// One thing that may follow an action.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct Outcome {
    /// How likely it is.
    pub probability: f64,
    /// The state that it leads to.
    pub next_state: usize,
    /// What it pays.
    pub reward: f64,
    /// Whether it ends the episode.
    pub terminated: bool,
}

/// The table of a task that has one in `env.unwrapped.P`, as Gymnasium's toy-text tasks do.
///
/// It is refused if random play contradicts it. `id` is as for [`GymEnv::spawn`](crate::GymEnv::spawn).
pub fn transition_table(id: &str, config: &GymConfig) -> Result<TransitionTable, EnvError> {
    Worker::start(id, config)?.build(0, &Request::table(&config.env.order(id, false)))
}
