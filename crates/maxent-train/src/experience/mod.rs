//! The training environments, replay and the input statistics: all that a learner learns from.
//!
//! A step is *released* once it has been audited and counted in the statistics, and may be sampled
//! from then on. That happens when its episode ends or, in instalments, while it is still open.

mod demonstrations;
mod frontier;
mod lane;
mod pursuit;
mod tally;
mod timeouts;

pub use lane::Lane;
use maxent_core::{Env, EnvError, EnvSpec, Episode, NO_GOAL_RULE, Witness};
use maxent_nets::PolicyError;
use maxent_replay::{Batch, OpenEpisode, Replay};
pub use tally::Tally;

use crate::{Config, TrainError, task::start_announced};

/// A longer episode goes to replay in pieces, which selectors can rank and eviction can drop.
const LONGEST_PIECE: usize = 1000;
/// Open steps are released once they are this share of those that can be sampled, or this many for
/// each environment. An audit costs a call to the task, which a single step is not worth.
const WAITING_SHARE: f64 = 1.0 / 16.0;
const MOST_WAITING: usize = 100;

pub struct Experience {
    envs: Vec<Box<dyn Env>>,
    pub lanes: Vec<Lane>,
    pub replay: Replay,
    pub tally: Tally,
    spec: EnvSpec,
    config: Config,
}

/// The steps after which an open episode goes to replay. All open ones together fit its capacity.
pub fn piece_steps(config: &Config) -> usize {
    (config.capacity / config.envs).clamp(1, LONGEST_PIECE)
}

impl Experience {
    /// It has no episodes under way until [`start`](Self::start) or [`restore`](Self::restore).
    pub fn new(
        mut envs: Vec<Box<dyn Env>>,
        replay: Replay,
        spec: &EnvSpec,
        config: &Config,
    ) -> Result<Self, EnvError> {
        if spec.has_goals() && config.her.relabels() && envs[0].goal_rule().is_none() {
            return Err(EnvError::new(NO_GOAL_RULE));
        }
        let tally = Tally::new(config, spec);
        Ok(Self {
            envs,
            lanes: Vec::new(),
            replay,
            tally,
            spec: spec.clone(),
            config: config.clone(),
        })
    }

    pub fn start(&mut self) -> Result<(), EnvError> {
        for (env, index) in self.envs.iter_mut().zip(0..) {
            self.lanes.push(Lane::start(&mut **env, &self.spec, self.config.seed, index)?);
        }
        Ok(())
    }

    /// Brings each environment to where its saved lane stood, once replay has been restored.
    ///
    /// One that does not get there starts a new episode. Returns how many did so.
    pub fn restore(&mut self, lanes: Vec<Lane>, tally: Tally) -> Result<usize, TrainError> {
        (self.lanes, self.tally) = (lanes, tally);
        // Format 1 knew of neither.
        self.tally.longest =
            self.replay.episodes().map(Episode::len).fold(self.tally.longest, usize::max);
        if self.config.her.relabels()
            && let Some(rule) = self.envs[0].goal_rule()
        {
            self.replay.audit_stored(rule)?;
        }
        let mut cut_short = 0;
        for index in 0..self.lanes.len() {
            if !self.lanes[index].is_replayed_in(&mut *self.envs[index], &self.spec)? {
                cut_short += 1;
                self.end_pursuit(index);
                self.release(index)?;
                let episode =
                    self.lanes[index].restart_afresh(&mut *self.envs[index], &self.spec)?;
                self.store(episode)?;
            }
        }
        Ok(cut_short)
    }

    pub fn warmup_actions(&mut self) -> Vec<f32> {
        let space = &self.spec.actions;
        let mut actions = vec![0.0; self.lanes.len() * space.dim()];
        for (lane, action) in self.lanes.iter_mut().zip(actions.chunks_mut(space.dim())) {
            lane.random_action(&self.spec, self.config.exploration.persistence, action);
        }
        actions
    }

    /// The actions that `choose` gives for rows of raw inputs, features and noise, with some replaced
    /// at random.
    pub fn exploring_actions(
        &mut self,
        choose: impl FnOnce(&[f32], Vec<f32>, &[f32]) -> Result<Vec<f32>, PolicyError>,
    ) -> Result<Vec<f32>, PolicyError> {
        let (space, exploration) = (&self.spec.actions, &self.config.exploration);
        let (mut inputs, mut noise) = (Vec::new(), Vec::new());
        for lane in &mut self.lanes {
            inputs.extend(lane.input());
            noise.extend_from_slice(lane.next_noise(space, exploration.persistence as f32));
        }
        let mut actions = choose(&inputs, self.tally.normalizer.scaling().apply(&inputs), &noise)?;
        for (lane, action) in self.lanes.iter_mut().zip(actions.chunks_mut(space.dim())) {
            if lane.has_arrived {
                lane.random_action(&self.spec, pursuit::persistence(&self.config), action);
            } else {
                lane.maybe_randomise(&self.spec, exploration.random_share, action);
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
        start_announced(&mut self.envs)
    }

    /// Takes one step in each environment, and restarts those whose episode ended.
    pub fn step(&mut self, actions: &[f32]) -> Result<(), TrainError> {
        let (time_limit, mut ended) = (self.config.time_limit, Vec::new());
        for (index, action) in actions.chunks(self.spec.actions.dim()).enumerate() {
            let lane = &mut self.lanes[index];
            let step = lane.step(&mut *self.envs[index], &self.spec, action)?;
            self.tally.count_step(&step);
            if step.ends_episode() || lane.steps(&self.spec) >= time_limit {
                let info = self.envs[index].episode_info()?;
                self.tally.count_episode(lane.outcome(&self.spec, &step, info), &step, time_limit);
                if self.tally.timeouts.observe(lane.steps(&self.spec), step.terminated) {
                    lane.episode.mark_truncated();
                }
                ended.push(index);
            } else if lane.episode.len() >= piece_steps(&self.config) {
                self.close(index)?;
                let piece = self.lanes[index].take_piece();
                self.store(piece)?;
            }
        }
        self.tally.steps += self.lanes.len() as u64;
        ended.iter().try_for_each(|&index| self.close(index))?;
        for &index in &ended {
            self.envs[index].announce_reset(self.lanes[index].next_seed())?;
        }
        if !ended.is_empty() {
            start_announced(&mut self.envs)?;
        }
        ended.into_iter().try_for_each(|index| self.restart(index))?;
        (0..self.lanes.len()).try_for_each(|index| self.pursue(index))?;
        self.tally.timeouts.decide(&mut self.replay);
        (!self.tally.reset_seems_broken(self.lanes.len())).ok_or(TrainError::BrokenReset)
    }

    /// Lends the first environment to `work`, and cuts its episode short for that.
    pub fn lend<T>(
        &mut self,
        work: impl FnOnce(&mut [Box<dyn Env>]) -> T,
    ) -> Result<T, TrainError> {
        self.close(0)?;
        let result = work(&mut self.envs[..1]);
        self.lanes[0].next_seed();
        self.restart(0)?;
        Ok(result)
    }

    pub fn is_drawn(&self) -> bool {
        !self.envs[0].draw().is_empty()
    }

    /// How the first environment has lately behaved.
    pub fn witness(&self) -> Witness {
        let Lane { seed, episode, .. } = &self.lanes[0];
        self.tally.witness.clone().unwrap_or_else(|| Witness::new(*seed, episode))
    }

    /// Releases the open steps if enough are waiting. False if there is still nothing to sample.
    pub fn prepare_to_sample(&mut self) -> Result<bool, TrainError> {
        let released = self.lanes.iter().map(|lane| lane.released).sum::<usize>();
        let waiting = self.lanes.iter().map(|lane| lane.episode.len()).sum::<usize>() - released;
        let ready = self.replay.len() + released;
        if waiting as f64 > WAITING_SHARE * ready as f64
            || waiting >= MOST_WAITING * self.lanes.len()
        {
            (0..self.lanes.len()).try_for_each(|index| self.release(index))?;
        }
        // No sample can be longer, and each step of n costs the learner a pass.
        self.replay.set_n_step(self.config.n_step.min(self.tally.longest).max(1))?;
        Ok(ready + waiting > 0)
    }

    /// Draws batch number `index`.
    pub fn sample(&mut self, index: u64) -> Result<Batch, TrainError> {
        let open: Vec<_> = (self.lanes.iter().filter(|lane| lane.released > 0))
            .map(|lane| OpenEpisode { episode: &lane.episode, steps: lane.released })
            .collect();
        let (rule, rng) = (self.envs[0].goal_rule(), &mut self.tally.replay_rng);
        let batch = self.replay.sample_with_open(self.config.batch, &open, rule, rng)?;
        self.tally.count_batch(&batch, index, &self.spec);
        Ok(batch)
    }

    fn release(&mut self, index: usize) -> Result<(), TrainError> {
        let Lane { episode, released, successes, .. } = &mut self.lanes[index];
        if *released == episode.len() {
            return Ok(());
        }
        if self.config.her.relabels()
            && let Some(rule) = self.envs[0].goal_rule()
        {
            let inferred = self.replay.infers_terminations();
            self.replay.audit(episode, *released, successes, rule)?;
            if self.replay.infers_terminations() != inferred {
                // The samples so far were wrong about whether a success goes on earning.
                self.tally.samples_changed = true;
            }
        }
        if self.config.normalize {
            self.tally.normalizer.observe_from(episode, *released + usize::from(*released > 0));
        }
        self.tally.longest = self.tally.longest.max(episode.len());
        *released = episode.len();
        successes.clear();
        Ok(())
    }

    /// Makes a lane's steps ready to go to replay.
    fn close(&mut self, index: usize) -> Result<(), TrainError> {
        self.end_pursuit(index);
        let lane = &self.lanes[index];
        if index == 0 && lane.is_first_piece() && !lane.episode.is_empty() {
            self.tally.witness = Some(Witness::new(lane.seed, &lane.episode));
        }
        self.release(index)
    }

    fn restart(&mut self, index: usize) -> Result<(), TrainError> {
        let episode = self.lanes[index].restart(&mut *self.envs[index], &self.spec)?;
        self.store(episode)
    }

    fn store(&mut self, episode: Episode) -> Result<(), TrainError> {
        let (steps, most) = (episode.len(), piece_steps(&self.config));
        if (1..=most).contains(&steps) {
            return Ok(self.replay.insert(episode)?);
        }
        // A resume may bring a longer one than this run would have made.
        let mut pieces = (0..steps).step_by(most).map(|start| start..steps.min(start + most));
        Ok(pieces.try_for_each(|piece| self.replay.insert(episode.piece(piece)))?)
    }
}
