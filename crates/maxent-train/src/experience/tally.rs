use std::collections::VecDeque;

use maxent_core::{EnvSpec, Rng, Step, Stream, Witness};
use maxent_nets::Normalizer;
use maxent_replay::Batch;
use serde::{Deserialize, Serialize};

use super::{frontier::Frontier, timeouts::Timeouts};
use crate::{Config, evaluate::Outcome};

const RECENT_EPISODES: usize = 100;
const REPLAYED_GOALS: usize = 2048;
const REPLAYED_GOALS_PER_BATCH: usize = 16;

/// What the steps and the batches so far add up to. Format 1 lacks the fields that have defaults.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tally {
    pub steps: u64,
    pub episodes: u64,
    pub episodes_cut: u64,
    pub recent: VecDeque<Outcome>,
    pub normalizer: Normalizer,
    /// Whether samples have changed their meaning since the last batch.
    #[serde(default)]
    pub samples_changed: bool,
    pub replay_rng: Rng,
    #[serde(default)]
    pub replayed_goals: VecDeque<f32>,
    /// Of the first environment's latest episode.
    #[serde(default)]
    pub witness: Option<Witness>,
    #[serde(default)]
    pub reports_success: bool,
    /// The reward of the first step, and whether any step since has paid otherwise or terminated.
    #[serde(default)]
    pub first_reward: Option<f32>,
    #[serde(default)]
    pub has_signal: bool,
    /// The length of an episode that the task truncated before the time limit.
    #[serde(default)]
    pub early_truncation: Option<usize>,
    #[serde(default)]
    pub timeouts: Timeouts,
    /// The episodes that ended on their first step.
    #[serde(default)]
    instant_episodes: u64,
    /// The most steps that a piece of an episode has had.
    #[serde(default)]
    pub longest: usize,
    /// `None` until a goal is first to be chosen.
    #[serde(default)]
    pub frontier: Option<Frontier>,
}

impl Tally {
    pub fn new(config: &Config, spec: &EnvSpec) -> Self {
        let normalizer = if config.robust_inputs { Normalizer::new } else { Normalizer::clipping };
        Self {
            steps: 0,
            episodes: 0,
            episodes_cut: 0,
            recent: VecDeque::new(),
            normalizer: normalizer(spec, config.goal_offset),
            samples_changed: false,
            replay_rng: Rng::stream(config.seed, Stream::Replay, 0),
            replayed_goals: VecDeque::new(),
            witness: None,
            reports_success: false,
            first_reward: None,
            has_signal: false,
            early_truncation: None,
            timeouts: Timeouts::default(),
            instant_episodes: 0,
            longest: 0,
            frontier: None,
        }
    }

    pub fn count_step(&mut self, step: &Step) {
        self.reports_success |= step.success.is_some();
        self.has_signal |= *self.first_reward.get_or_insert(step.reward) != step.reward;
        self.has_signal |= step.terminated;
    }

    pub fn count_episode(&mut self, outcome: Outcome, last: &Step, time_limit: usize) {
        self.episodes += 1;
        self.instant_episodes += u64::from(outcome.steps == 1);
        self.episodes_cut += u64::from(!last.ends_episode());
        if !last.terminated && outcome.steps < time_limit {
            self.early_truncation = Some(outcome.steps);
        }
        if self.recent.len() == RECENT_EPISODES {
            self.recent.pop_front();
        }
        self.recent.push_back(outcome);
    }

    /// Whether each of `envs` environments has had one real episode, and then a hundred that ended
    /// at once. No task does that by chance.
    pub fn reset_seems_broken(&self, envs: usize) -> bool {
        let (envs, lasting) = (envs as u64, self.episodes.saturating_sub(self.instant_episodes));
        lasting <= envs
            && self.longest >= 5
            && (100 * envs..101 * envs).contains(&self.instant_episodes)
    }

    /// Takes note of batch number `index`.
    pub fn count_batch(&mut self, batch: &Batch, index: u64, spec: &EnvSpec) {
        // Rows from all over the batch and others each time, as a selector may give them in order.
        let stride = batch.len().div_ceil(REPLAYED_GOALS_PER_BATCH);
        let (rows, goals) = (batch.next_inputs.chunks(spec.input_dim()), &mut self.replayed_goals);
        for input in rows.skip(index as usize % stride).step_by(stride) {
            goals.extend(&input[spec.state_dim..][..spec.goal_dim]);
        }
        goals.drain(..goals.len().saturating_sub(REPLAYED_GOALS * spec.goal_dim));
    }
}
