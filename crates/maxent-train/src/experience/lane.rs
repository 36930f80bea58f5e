//! One training environment's episode under way, and its randomness.

use std::mem;

use maxent_core::{ActionSpace, Env, EnvError, EnvSpec, Episode, Rng, Step, Stream, floats};
use maxent_nets::Head;
use serde::{Deserialize, Serialize};

use crate::evaluate::Outcome;

/// How many seeds a resume tries for a new episode, so that one bad seed cannot end a run for good.
const RESET_ATTEMPTS: usize = 8;

/// All there is to save of one environment: it is rebuilt from the seed and the episode's actions.
#[derive(Clone, Serialize, Deserialize)]
pub struct Lane {
    seeds: Rng,
    exploration: Rng,
    pub seed: u64,
    /// The steps since the last piece of this episode went to replay.
    pub episode: Episode,
    /// The policy noise of the last step; empty at the start of an episode.
    noise: Vec<f32>,
    /// How many steps of `episode` have been audited and counted, and so may be sampled.
    #[serde(default)]
    pub released: usize,
    /// What each later step said of success.
    #[serde(default)]
    pub successes: Vec<Option<bool>>,
    /// The actions of the earlier pieces, and what those earned.
    #[serde(default, with = "floats")]
    earlier_actions: Vec<f32>,
    #[serde(default)]
    earlier_reward: f64,
    /// Its environment failed, and would again if the episode were replayed.
    #[serde(default)]
    broken: bool,
    /// It has reached the goal that it pursued, and explores from there.
    #[serde(default)]
    pub has_arrived: bool,
}

impl Lane {
    pub fn start(
        env: &mut dyn Env,
        spec: &EnvSpec,
        seed: u64,
        index: u64,
    ) -> Result<Self, EnvError> {
        let mut seeds = Rng::stream(seed, Stream::Environment, index);
        let exploration = Rng::stream(seed, Stream::Exploration, index);
        let seed = seeds.seed();
        Ok(Self {
            seeds,
            exploration,
            seed,
            episode: Episode::begin(env, spec, seed)?,
            noise: Vec::new(),
            released: 0,
            successes: Vec::new(),
            earlier_actions: Vec::new(),
            earlier_reward: 0.0,
            broken: false,
            has_arrived: false,
        })
    }

    /// The steps since the reset.
    pub fn steps(&self, spec: &EnvSpec) -> usize {
        self.earlier_actions.len() / spec.actions.dim() + self.episode.len()
    }

    /// Whether `episode` starts at the reset.
    pub fn is_first_piece(&self) -> bool {
        self.earlier_actions.is_empty()
    }

    pub fn outcome(&self, spec: &EnvSpec, last: &Step, info: Vec<(String, f64)>) -> Outcome {
        let total_reward = self.earlier_reward + total_reward(&self.episode);
        let (success, steps, info) = (last.success, self.steps(spec), info.into_iter().collect());
        Outcome { total_reward, success, steps, info, ..Outcome::default() }
    }

    /// A uniformly random action, which repeats the last as often as `persistence` says.
    pub fn random_action(&mut self, spec: &EnvSpec, persistence: f64, action: &mut [f32]) {
        let (repeat, mask) = (self.exploration.uniform() < persistence, self.episode.mask(spec));
        match self.episode.len().checked_sub(1).map(|last| self.episode.action(last)) {
            Some(last) if repeat && spec.actions.allows(mask, last) => action.copy_from_slice(last),
            _ => spec.actions.sample_allowed(mask, &mut self.exploration, action),
        }
    }

    /// What the policy is shown: the last observation, with the goal that is pursued.
    pub fn input(&self) -> impl Iterator<Item = &f32> {
        let (episode, now) = (&self.episode, self.episode.len());
        let goal = episode.pursued_goal().unwrap_or_else(|| episode.desired_goal(now));
        episode.state_and_achieved_goal(now).iter().chain(goal)
    }

    /// An autoregressive process that stays standard normal, so the policy's spread is kept.
    pub fn next_noise(&mut self, space: &ActionSpace, persistence: f32) -> &[f32] {
        let mut fresh = Head::draw_noise(space, &mut self.exploration);
        if matches!(space, ActionSpace::Continuous(_)) {
            let renewal = (1.0 - persistence * persistence).sqrt();
            for (fresh, last) in fresh.iter_mut().zip(&self.noise) {
                *fresh = persistence * last + renewal * *fresh;
            }
        }
        self.noise = fresh;
        &self.noise
    }

    /// Replaces `action` by a random one, this share of the time.
    pub fn maybe_randomise(&mut self, spec: &EnvSpec, share: f64, action: &mut [f32]) {
        if self.exploration.uniform() < share {
            spec.actions.sample_allowed(self.episode.mask(spec), &mut self.exploration, action);
        }
    }

    pub fn step(
        &mut self,
        env: &mut dyn Env,
        spec: &EnvSpec,
        action: &[f32],
    ) -> Result<Step, EnvError> {
        let step = self.episode.advance(env, spec, action).inspect_err(|_| self.broken = true)?;
        self.successes.push(step.success);
        Ok(step)
    }

    /// Gives up the steps so far, all of them released, while the episode goes on.
    pub fn take_piece(&mut self) -> Episode {
        let end = self.episode.len();
        self.earlier_actions.extend((0..end).flat_map(|t| self.episode.action(t)));
        self.earlier_reward += total_reward(&self.episode);
        self.released = 0;
        let rest = self.episode.piece(end..end);
        mem::replace(&mut self.episode, rest)
    }

    /// Picks the next episode, which [`restart`](Self::restart) starts.
    pub fn next_seed(&mut self) -> u64 {
        self.seed = self.seeds.seed();
        self.seed
    }

    /// Starts an episode from `self.seed`, and returns what was left of the one before.
    pub fn restart(&mut self, env: &mut dyn Env, spec: &EnvSpec) -> Result<Episode, EnvError> {
        let started = Episode::begin(env, spec, self.seed);
        self.broken = started.is_err();
        let before = mem::replace(&mut self.episode, started?);
        (self.released, self.earlier_reward) = (0, 0.0);
        self.noise.clear();
        self.earlier_actions.clear();
        Ok(before)
    }

    /// Like [`restart`](Self::restart), from the first of a few new seeds that works.
    pub fn restart_afresh(
        &mut self,
        env: &mut dyn Env,
        spec: &EnvSpec,
    ) -> Result<Episode, EnvError> {
        let mut attempt = || {
            self.next_seed();
            self.restart(env, spec)
        };
        (1..RESET_ATTEMPTS).find_map(|_| attempt().ok()).map_or_else(attempt, Ok)
    }

    /// Brings `env` to where this lane stood, by replaying its actions. False if that gives another
    /// episode, or if the environment had failed, which also drops the steps that led up to that.
    pub fn is_replayed_in(&mut self, env: &mut dyn Env, spec: &EnvSpec) -> Result<bool, EnvError> {
        if self.broken {
            self.episode = self.episode.piece(0..self.released);
            self.successes.clear();
            return Ok(false);
        }
        let mut replayed = Episode::begin(env, spec, self.seed)?;
        for action in self.earlier_actions.chunks(spec.actions.dim()) {
            if !replayed.repeat(env, spec, action)? {
                return Ok(false);
            }
            replayed = replayed.piece(1..1);
        }
        for t in 0..self.episode.len() {
            if !replayed.repeat(env, spec, self.episode.action(t))? {
                return Ok(false);
            }
        }
        Ok(replayed.same_course(&self.episode))
    }
}

fn total_reward(episode: &Episode) -> f64 {
    (0..episode.len()).map(|t| f64::from(episode.reward(t))).sum()
}
