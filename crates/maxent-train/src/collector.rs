//! The training environments, and the episodes under way in them.

use std::mem;

use maxent_core::{ActionSpace, Env, EnvError, EnvSpec, Episode, GoalRule, Rng, Step, Stream};
use maxent_nets::{Head, PolicyError};
use serde::{Deserialize, Serialize};

use crate::{Config, ExplorationConfig, evaluate::Outcome};

pub struct Collector {
    envs: Vec<Box<dyn Env>>,
    lanes: Vec<Lane>,
    spec: EnvSpec,
    exploration: ExplorationConfig,
    time_limit: usize,
}

/// All there is to save of one environment: it is rebuilt from the seed and the episode's actions.
#[derive(Clone, Serialize, Deserialize)]
pub struct Lane {
    seeds: Rng,
    exploration: Rng,
    seed: u64,
    episode: Episode,
    /// The policy noise of the last step; empty at the start of an episode.
    noise: Vec<f32>,
}

pub struct Finished {
    pub episode: Episode,
    pub outcome: Outcome,
    pub cut_by_time_limit: bool,
}

impl Collector {
    pub fn new(
        mut envs: Vec<Box<dyn Env>>,
        spec: &EnvSpec,
        config: &Config,
    ) -> Result<Self, EnvError> {
        let mut lanes = Vec::new();
        for (env, index) in envs.iter_mut().zip(0..) {
            if spec.has_goals() && config.her.relabels() && env.goal_rule().is_none() {
                return Err(EnvError::new(
                    "the task has goals but no goal rule to relabel with; implement `Env::goal_rule`",
                ));
            }
            let mut seeds = Rng::stream(config.seed, Stream::Environment, index);
            let exploration = Rng::stream(config.seed, Stream::Exploration, index);
            let seed = seeds.seed();
            let episode = start_episode(&mut **env, spec, seed)?;
            lanes.push(Lane { seeds, exploration, seed, episode, noise: Vec::new() });
        }
        let (exploration, time_limit) = (config.exploration.clone(), config.time_limit);
        Ok(Self { envs, lanes, spec: spec.clone(), exploration, time_limit })
    }

    pub fn lanes(&self) -> &[Lane] {
        &self.lanes
    }

    pub fn goal_rule(&mut self) -> Option<&mut dyn GoalRule> {
        self.envs[0].goal_rule()
    }

    /// Uniformly random actions, each of which repeats the last as often as `persistence` says.
    pub fn warmup_actions(&mut self) -> Vec<f32> {
        let space = &self.spec.actions;
        let mut actions = vec![0.0; self.lanes.len() * space.dim()];
        for (lane, action) in self.lanes.iter_mut().zip(actions.chunks_mut(space.dim())) {
            let repeat = lane.exploration.uniform() < self.exploration.persistence;
            match lane.episode.len().checked_sub(1) {
                Some(last) if repeat => action.copy_from_slice(lane.episode.action(last)),
                _ => space.sample(&mut lane.exploration, action),
            }
        }
        actions
    }

    /// The actions that `choose` gives for rows of inputs and noise, with some replaced at random.
    pub fn exploring_actions(
        &mut self,
        choose: impl FnOnce(&[f32], &[f32]) -> Result<Vec<f32>, PolicyError>,
    ) -> Result<Vec<f32>, PolicyError> {
        let space = &self.spec.actions;
        let (mut inputs, mut noise) = (Vec::new(), Vec::new());
        for lane in &mut self.lanes {
            inputs.extend(lane.episode.input(lane.episode.len()));
            lane.advance_noise(space, self.exploration.persistence as f32);
            noise.extend_from_slice(&lane.noise);
        }
        let mut actions = choose(&inputs, &noise)?;
        for (lane, action) in self.lanes.iter_mut().zip(actions.chunks_mut(space.dim())) {
            if lane.exploration.uniform() < self.exploration.random_share {
                space.sample(&mut lane.exploration, action);
            }
        }
        Ok(actions)
    }

    /// Lets environments in other processes start on `actions`.
    pub fn announce(&mut self, actions: &[f32]) -> Result<(), EnvError> {
        let (space, mut scaled) = (&self.spec.actions, Vec::new());
        for (env, action) in self.envs.iter_mut().zip(actions.chunks(space.dim())) {
            env.announce_step(space.to_task_units(action, &mut scaled))?;
        }
        Ok(())
    }

    /// Takes one step in each environment, and restarts those whose episode ended.
    pub fn step(&mut self, actions: &[f32]) -> Result<Vec<Finished>, EnvError> {
        let (spec, mut ended) = (&self.spec, Vec::new());
        for (index, action) in actions.chunks(spec.actions.dim()).enumerate() {
            let (env, lane) = (&mut *self.envs[index], &mut self.lanes[index]);
            let step = take_step(env, spec, &mut lane.episode, action)?;
            if step.ends_episode() || lane.episode.len() >= self.time_limit {
                if let Some(rule) = env.goal_rule() {
                    lane.episode.explain_ending(rule)?;
                }
                lane.seed = lane.seeds.seed();
                env.announce_reset(lane.seed)?;
                ended.push((index, step));
            }
        }
        let restart = |(index, step): (usize, Step)| {
            let episode = self.lanes[index].restart(&mut *self.envs[index], spec)?;
            let total_reward = (0..episode.len()).map(|t| f64::from(episode.reward(t))).sum();
            let outcome = Outcome { total_reward, success: step.success };
            Ok(Finished { episode, outcome, cut_by_time_limit: !step.ends_episode() })
        };
        ended.into_iter().map(restart).collect()
    }

    /// Brings each environment to where a saved lane stood, by replaying its actions.
    ///
    /// Where that gives another episode, the environment starts a new one; the saved episodes that
    /// were so cut short are returned.
    pub fn restore(&mut self, lanes: Vec<Lane>) -> Result<Vec<Episode>, EnvError> {
        self.lanes = lanes;
        let (spec, mut cut_short) = (&self.spec, Vec::new());
        for (env, lane) in self.envs.iter_mut().zip(&mut self.lanes) {
            let mut replayed = start_episode(&mut **env, spec, lane.seed)?;
            let mut ended = false;
            while replayed.len() < lane.episode.len() && !ended {
                let action = lane.episode.action(replayed.len());
                ended = take_step(&mut **env, spec, &mut replayed, action)?.ends_episode();
            }
            if ended || !replayed.same_course(&lane.episode) {
                lane.seed = lane.seeds.seed();
                cut_short.push(lane.restart(&mut **env, spec)?);
            }
        }
        Ok(cut_short)
    }
}

impl Lane {
    /// An autoregressive process that stays standard normal, so the policy's spread is kept.
    fn advance_noise(&mut self, space: &ActionSpace, persistence: f32) {
        let mut fresh = Head::draw_noise(space, &mut self.exploration);
        if matches!(space, ActionSpace::Continuous(_)) {
            let renewal = (1.0 - persistence * persistence).sqrt();
            for (fresh, last) in fresh.iter_mut().zip(&self.noise) {
                *fresh = persistence * last + renewal * *fresh;
            }
        }
        self.noise = fresh;
    }

    /// Starts an episode from `self.seed`, and returns the one before.
    fn restart(&mut self, env: &mut dyn Env, spec: &EnvSpec) -> Result<Episode, EnvError> {
        self.noise.clear();
        Ok(mem::replace(&mut self.episode, start_episode(env, spec, self.seed)?))
    }
}

fn start_episode(env: &mut dyn Env, spec: &EnvSpec, seed: u64) -> Result<Episode, EnvError> {
    let observation = env.reset(seed)?;
    spec.check_observation(&observation)?;
    Ok(Episode::start(&observation, spec.actions.dim()))
}

fn take_step(
    env: &mut dyn Env,
    spec: &EnvSpec,
    episode: &mut Episode,
    action: &[f32],
) -> Result<Step, EnvError> {
    let step = env.step(spec.actions.to_task_units(action, &mut Vec::new()))?;
    spec.check_step(&step)?;
    episode.push(action, &step);
    Ok(step)
}
