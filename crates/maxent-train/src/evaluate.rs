use maxent_core::{Env, EnvSpec, Observation, Rng, Shape, Stream};
use maxent_nets::Policy;
use serde::{Deserialize, Serialize};

use crate::{EvalConfig, Task, TrainError, metrics::mean};

/// How a policy did over some episodes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The number of episodes.
    pub episodes: usize,
    /// The mean of their undiscounted returns.
    pub mean_return: f64,
    /// The standard deviation of those returns.
    pub std_return: f64,
    /// The share whose last step was a success, if the task reports success.
    pub success_rate: Option<f64>,
}

/// What one episode earned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub total_reward: f64,
    pub success: Option<bool>,
}

impl Evaluation {
    pub(crate) fn of(outcomes: &[Outcome]) -> Option<Self> {
        let returns = || outcomes.iter().map(|outcome| outcome.total_reward);
        let mean_return = mean(returns())?;
        // Some tasks mention success only when there is one.
        let reports_success = outcomes.iter().any(|outcome| outcome.success.is_some());
        let successes = outcomes.iter().map(|outcome| f64::from(outcome.success == Some(true)));
        Some(Self {
            episodes: outcomes.len(),
            mean_return,
            std_return: mean(returns().map(|total| (total - mean_return).powi(2)))?.sqrt(),
            success_rate: mean(successes).filter(|_| reports_success),
        })
    }
}

/// Runs a policy's likeliest actions on a fixed list of seeded episodes.
///
/// Each environment runs an equal share of them to the end, so short episodes get no extra weight.
pub struct Evaluator {
    envs: Vec<Box<dyn Env>>,
    spec: EnvSpec,
    seeds: Vec<u64>,
    time_limit: usize,
}

impl Evaluator {
    /// An evaluator of `config.episodes` episodes that `seed` picks, cut at `time_limit` steps.
    pub fn new(
        task: &mut Task,
        config: &EvalConfig,
        time_limit: usize,
        seed: u64,
    ) -> Result<Self, TrainError> {
        config.check()?;
        let mut rng = Rng::stream(seed, Stream::Evaluation, 0);
        Ok(Self {
            envs: task.envs(config.envs.min(config.episodes))?,
            spec: task.spec().clone(),
            seeds: (0..config.episodes).map(|_| rng.seed()).collect(),
            time_limit,
        })
    }

    /// Runs all the episodes.
    pub fn evaluate(&mut self, policy: &Policy) -> Result<Evaluation, TrainError> {
        let outcomes = self.watch(policy, self.seeds.len(), |_, _| {})?;
        Ok(Evaluation::of(&outcomes).expect("there is at least one episode"))
    }

    /// The task's drawings of the first `episodes` episodes, a frame for each observation; empty
    /// if the task draws nothing.
    pub fn film(
        &mut self,
        policy: &Policy,
        episodes: usize,
    ) -> Result<Vec<Vec<Vec<Shape>>>, TrainError> {
        if self.envs[0].draw().is_empty() {
            return Ok(Vec::new());
        }
        let mut films = vec![Vec::new(); episodes.min(self.seeds.len())];
        self.watch(policy, films.len(), |episode, env| films[episode].push(env.draw()))?;
        Ok(films)
    }

    fn watch(
        &mut self,
        policy: &Policy,
        episodes: usize,
        mut see: impl FnMut(usize, &dyn Env),
    ) -> Result<Vec<Outcome>, TrainError> {
        if !policy.spec().same_spaces(&self.spec) {
            return Err(TrainError::Mismatch(format!(
                "the policy is for {:?}, but the task is {:?}",
                policy.spec(),
                self.spec
            )));
        }
        let mut outcomes = vec![Outcome::default(); episodes];
        let lanes = self.envs.len();
        for (wave, seeds) in self.seeds[..episodes].chunks(lanes).enumerate() {
            for (env, &seed) in self.envs.iter_mut().zip(seeds) {
                env.announce_reset(seed)?;
            }
            let mut running: Vec<(usize, Observation)> = Vec::new();
            for (lane, &seed) in seeds.iter().enumerate() {
                let observation = self.envs[lane].reset(seed)?;
                self.spec.check_observation(&observation)?;
                see(wave * lanes + lane, &*self.envs[lane]);
                running.push((lane, observation));
            }
            for _ in 0..self.time_limit {
                if running.is_empty() {
                    break;
                }
                let inputs: Vec<_> = running.iter().flat_map(|(_, seen)| seen.input()).collect();
                let decisions = policy.act_on_rows(&inputs)?;
                for ((lane, _), decision) in running.iter().zip(&decisions) {
                    self.envs[*lane].announce_step(decision.action())?;
                }
                for ((lane, _), decision) in
                    std::mem::take(&mut running).into_iter().zip(&decisions)
                {
                    let step = self.envs[lane].step(decision.action())?;
                    self.spec.check_step(&step)?;
                    let episode = wave * lanes + lane;
                    see(episode, &*self.envs[lane]);
                    outcomes[episode].total_reward += f64::from(step.reward);
                    outcomes[episode].success = step.success;
                    if !step.ends_episode() {
                        running.push((lane, step.observation));
                    }
                }
            }
        }
        Ok(outcomes)
    }
}
