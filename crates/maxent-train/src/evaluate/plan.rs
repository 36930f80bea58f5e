//! Which episodes an evaluation plays, and when one is due.

use std::collections::VecDeque;

use maxent_core::{Action, Env, EnvError, EnvSpec, Interrupt, Observation, Rng, Step, Stream};
use maxent_nets::{Decision, Policy};

use super::{Evaluation, Outcome};
use crate::{Config, EvalConfig, SuccessAt, TrainError, task::start_announced};

/// An automatic evaluation starts no episode after this many steps.
const FULL_STEPS: usize = 10_000;
/// Training steps for each step of the automatic evaluations on the way.
const TRAINING_PER_EVALUATION: u64 = 10;
/// So many episodes step in two groups, so that workers in other processes never wait for the policy.
const FEWEST_TO_TAKE_TURNS: usize = 32;

/// The steps between evaluations, once training has taken `steps` and finished `episodes`.
pub fn interval(config: &Config, spec: &EnvSpec, steps: u64, episodes: u64) -> u64 {
    let eval = &config.eval;
    if eval.every != EvalConfig::AUTO_EVERY {
        return eval.every;
    }
    let fewest_episodes = match eval.episodes {
        EvalConfig::AUTO_EPISODES => copies_wanted(eval, spec),
        episodes => episodes,
    };
    // Open episodes count as if they had just ended.
    let length = steps / (episodes + config.envs as u64);
    let affordable = (TRAINING_PER_EVALUATION * fewest_episodes as u64).saturating_mul(length);
    // A multiple of the shorter ones, so that a change of interval skips and repeats nothing.
    let intervals = affordable.div_ceil(EvalConfig::USUAL_INTERVAL).next_power_of_two();
    intervals.saturating_mul(EvalConfig::USUAL_INTERVAL)
}

/// How many environments an evaluation can keep busy.
pub fn copies_wanted(config: &EvalConfig, spec: &EnvSpec) -> usize {
    let episodes = match config.episodes {
        EvalConfig::AUTO_EPISODES => FULL_STEPS
            .div_ceil(spec.max_steps.unwrap_or(1).max(1))
            .min(EvalConfig::usual_episodes(spec)),
        episodes => episodes,
    };
    config.envs.clamp(1, episodes)
}

/// What ends a run before its budget.
#[derive(Clone, Copy)]
pub struct Aim {
    success: Option<(SuccessAt, f64)>,
    mean_return: Option<f64>,
}

impl Aim {
    pub fn of(config: &Config) -> Self {
        let success = config.until_success.map(|rate| (config.eval.success, rate));
        Self { success, mean_return: config.until_return }
    }

    pub fn is_set(self) -> bool {
        self.success.is_some() || self.mean_return.is_some()
    }

    pub fn is_reached_by(self, evaluation: &Evaluation) -> bool {
        self.success.is_some_and(|(at, wanted)| evaluation.rate(at) >= Some(wanted))
            || self.mean_return.is_some_and(|wanted| evaluation.mean_return >= wanted)
    }
}

#[derive(Clone)]
pub struct Plan {
    seed: u64,
    episodes: usize,
    /// No episode starts after this many steps.
    steps: usize,
    /// Nor after this many, unless the result so far would end the run.
    glance: Option<(usize, Aim)>,
    time_limit: usize,
    stochastic: bool,
    pub interrupt: Interrupt,
}

impl Plan {
    pub fn new(config: &EvalConfig, spec: &EnvSpec, time_limit: usize, seed: u64) -> Self {
        let (episodes, steps) = match config.episodes {
            EvalConfig::AUTO_EPISODES => (EvalConfig::usual_episodes(spec), FULL_STEPS),
            episodes => (episodes, usize::MAX),
        };
        let (stochastic, interrupt) = (config.stochastic, Interrupt::default());
        Self { seed, episodes, steps, glance: None, time_limit, stochastic, interrupt }
    }

    /// The plan for an evaluation on the way, which is a short one if `config` leaves it to us.
    pub fn on_the_way(self, config: &Config) -> Self {
        let EvalConfig { every, episodes, .. } = config.eval;
        let automatic = (every, episodes) == (EvalConfig::AUTO_EVERY, EvalConfig::AUTO_EPISODES);
        let steps = (EvalConfig::USUAL_INTERVAL / TRAINING_PER_EVALUATION) as usize;
        Self { glance: automatic.then_some((steps, Aim::of(config))), ..self }
    }

    /// The plan for at most the first `episodes`, of at most `steps` each.
    pub fn shortened(&self, episodes: usize, steps: usize) -> Self {
        let (episodes, time_limit) = (episodes.min(self.episodes), steps.min(self.time_limit));
        Self { episodes, time_limit, ..self.clone() }
    }

    /// The plan that starts no episode after `steps`.
    pub fn stopping_after(self, steps: usize) -> Self {
        Self { steps, ..self }
    }

    pub fn evaluate(
        &self,
        envs: &mut [Box<dyn Env>],
        policy: &Policy,
    ) -> Result<Evaluation, TrainError> {
        self.play(envs, policy, |_, _, _| Ok(()))
    }

    /// Plays the episodes in waves, each to its end, so that short ones get no extra weight. `see`
    /// gets each episode's number and environment at every observation.
    pub fn play(
        &self,
        envs: &mut [Box<dyn Env>],
        policy: &Policy,
        mut see: impl FnMut(usize, &mut dyn Env, Moment<'_>) -> Result<(), EnvError>,
    ) -> Result<Evaluation, TrainError> {
        let mut seeds = Rng::stream(self.seed, Stream::Evaluation, 0);
        let (mut outcomes, mut steps) = (Vec::new(), 0);
        while outcomes.len() < self.episodes && !self.has_seen_enough(&outcomes, steps) {
            let first = outcomes.len();
            let seeds: Vec<_> =
                (first..self.episodes).take(envs.len()).map(|_| seeds.seed()).collect();
            let wave = self.play_wave(envs, &seeds, policy, |lane, env, moment| {
                see(first + lane, env, moment)
            })?;
            steps += wave.iter().map(|outcome| outcome.steps).sum::<usize>();
            outcomes.extend(wave);
        }
        Ok(Evaluation::of(outcomes.iter(), self.stochastic).expect("there is at least one episode"))
    }

    fn has_seen_enough(&self, outcomes: &[Outcome], steps: usize) -> bool {
        let reaches = |aim: Aim| {
            Evaluation::of(outcomes.iter(), false).is_some_and(|so_far| aim.is_reached_by(&so_far))
        };
        steps >= self.steps || self.glance.is_some_and(|(most, aim)| steps >= most && !reaches(aim))
    }

    fn play_wave(
        &self,
        envs: &mut [Box<dyn Env>],
        seeds: &[u64],
        policy: &Policy,
        mut see: impl FnMut(usize, &mut dyn Env, Moment<'_>) -> Result<(), EnvError>,
    ) -> Result<Vec<Outcome>, TrainError> {
        for (env, &seed) in envs.iter_mut().zip(seeds) {
            env.announce_reset(seed)?;
        }
        start_announced(envs)?;
        let mut running = Vec::new();
        for (lane, &seed) in seeds.iter().enumerate() {
            let observation = envs[lane].reset(seed)?;
            policy.spec().check_observation(&observation)?;
            see(lane, &mut *envs[lane], Moment::Start(&observation))?;
            running.push(Running {
                lane,
                observation,
                noise: Rng::stream(seed, Stream::Exploration, 0),
            });
        }
        let mut outcomes = vec![Outcome::default(); seeds.len()];
        let second =
            (running.len() >= FEWEST_TO_TAKE_TURNS).then(|| running.split_off(seeds.len() / 2));
        let mut groups = VecDeque::new();
        for group in [running].into_iter().chain(second) {
            groups.push_back(self.announce(envs, policy, group)?);
        }
        while let Some(group) = groups.pop_front() {
            let mut running = Vec::new();
            for (episode, decision) in group {
                let (env, outcome) = (&mut *envs[episode.lane], &mut outcomes[episode.lane]);
                let step = env.step(decision.action())?;
                policy.spec().check_step(&step)?;
                see(episode.lane, env, Moment::Step(decision.action(), &step))?;
                outcome.total_reward += f64::from(step.reward);
                outcome.steps += 1;
                outcome.success = step.success;
                outcome.any_success = outcome.any_success.max(step.success);
                if !step.ends_episode() && outcome.steps < self.time_limit {
                    running.push(Running { observation: step.observation, ..episode });
                } else {
                    outcome.info = env.episode_info()?.into_iter().collect();
                }
            }
            if !running.is_empty() {
                groups.push_back(self.announce(envs, policy, running)?);
            }
        }
        Ok(outcomes)
    }

    /// Sets each episode's environment to work on its next action.
    fn announce(
        &self,
        envs: &mut [Box<dyn Env>],
        policy: &Policy,
        mut running: Vec<Running>,
    ) -> Result<Vec<(Running, Decision)>, TrainError> {
        (!self.interrupt.is_raised()).ok_or(TrainError::Interrupted)?;
        let decisions = self.decide(policy, &mut running)?;
        for (Running { lane, .. }, decision) in running.iter().zip(&decisions) {
            envs[*lane].announce_step(decision.action())?;
        }
        start_announced(envs)?;
        Ok(running.into_iter().zip(decisions).collect())
    }

    fn decide(
        &self,
        policy: &Policy,
        running: &mut [Running],
    ) -> Result<Vec<Decision>, TrainError> {
        Ok(if self.stochastic {
            let draws =
                running.iter_mut().map(|one| policy.sample(&one.observation, &mut one.noise));
            draws.collect::<Result<_, _>>()?
        } else {
            let inputs: Vec<_> = running.iter().flat_map(|one| one.observation.input()).collect();
            policy.act_on_rows(&inputs)?
        })
    }
}

/// What has just happened in an episode.
pub enum Moment<'a> {
    Start(&'a Observation),
    Step(Action<'a>, &'a Step),
}

struct Running {
    lane: usize,
    observation: Observation,
    noise: Rng,
}
