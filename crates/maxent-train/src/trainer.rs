use std::{collections::VecDeque, path::Path};

use burn::tensor::Device;
use maxent_core::{Episode, Rng, Stream};
use maxent_nets::{Normalizer, Policy, PolicyError, download};
use maxent_replay::{Pick, Replay};
use serde::{Deserialize, Serialize};

use crate::{
    Checkpoint, Config, Evaluation, Evaluator, Learner, Losses, Metrics, Task, TrainError,
    TrainerBuilder, Update, checkpoint,
    collector::Collector,
    evaluate::Outcome,
    learner::{PackedBatch, Runner, ValueRange},
    memory,
};

/// The most batches drawn before a step, to be learned from while the environments take it.
pub(crate) const BATCHES_AHEAD: u64 = 8;
const RECENT_EPISODES: usize = 100;
const REPLAYED_GOALS: usize = 2048;
const REPLAYED_GOALS_PER_BATCH: usize = 16;

/// The training loop. The caller steps it, and may look at it or save it between any two steps.
///
/// On the CPU, one task, config and seed give the same bits on any number of cores.
pub struct Trainer {
    pub(crate) task: Task,
    pub(crate) config: Config,
    pub(crate) device: Device,
    pub(crate) runner: Runner,
    pub(crate) replay: Replay,
    pub(crate) collector: Collector,
    pub(crate) progress: Progress,
    pub(crate) observed: Observed,
}

/// What a checkpoint holds besides the learner, replay and the environments.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Progress {
    pub steps: u64,
    episodes: u64,
    episodes_cut: u64,
    reached_success: bool,
    recent: VecDeque<Outcome>,
    normalizer: Normalizer,
    value_range: ValueRange,
    replay_rng: Rng,
    learner_rng: Rng,
}

/// What no later step depends on, and so is not saved.
#[derive(Default)]
pub(crate) struct Observed {
    evaluator: Option<Evaluator>,
    latest_update: Option<Update>,
    replayed_goals: VecDeque<f32>,
    pub inexact_resumes: usize,
    failed: bool,
}

impl Progress {
    pub fn new(config: &Config, task: &Task) -> Self {
        Self {
            steps: 0,
            episodes: 0,
            episodes_cut: 0,
            reached_success: false,
            recent: VecDeque::new(),
            normalizer: Normalizer::new(task.spec(), config.goal_offset),
            value_range: ValueRange::default(),
            replay_rng: Rng::stream(config.seed, Stream::Replay, 0),
            learner_rng: Rng::stream(config.seed, Stream::Learner, 0),
        }
    }
}

impl Trainer {
    /// Starts a run with the built-in networks and replay.
    pub fn new(task: Task, config: Config, device: &Device) -> Result<Self, TrainError> {
        Self::builder(task, device).start(config)
    }

    /// Goes on with a run that [`new`](Self::new) started, on any device.
    pub fn resume(task: Task, checkpoint: Checkpoint, device: &Device) -> Result<Self, TrainError> {
        Self::builder(task, device).resume(checkpoint)
    }

    /// Starts or resumes a run with networks, a density or a selector of your own.
    pub fn builder(task: Task, device: &Device) -> TrainerBuilder {
        TrainerBuilder::new(task, device)
    }

    /// Steps until [`is_finished`](Self::is_finished), and returns the last evaluation.
    pub fn train(&mut self) -> Result<Evaluation, TrainError> {
        let mut latest = None;
        while !self.is_finished() {
            latest = self.step()?;
        }
        latest.map_or_else(|| self.evaluate(), Ok)
    }

    /// Takes one step in each environment, with the updates that are due.
    ///
    /// Returns an evaluation every `eval.every` steps and at the end of the budget. After an error
    /// the trainer refuses to step or save, so that it cannot replace a good checkpoint.
    pub fn step(&mut self) -> Result<Option<Evaluation>, TrainError> {
        self.refuse_after_failure()?;
        self.observed.failed = true;
        let before = self.progress.steps;
        self.act_and_learn()?;
        let (after, every) = (self.progress.steps, self.config.eval.every);
        let budget_spent = (before + 1..=after).contains(&self.config.steps);
        if !budget_spent && before.checked_div(every) == after.checked_div(every) {
            self.observed.failed = false;
            return Ok(None);
        }
        self.check_loss()?;
        self.observed.failed = false;
        let evaluation = self.evaluate()?;
        if let (Some(wanted), Some(rate)) = (self.config.until_success, evaluation.success_rate) {
            self.progress.reached_success = rate >= wanted;
        }
        Ok(Some(evaluation))
    }

    /// Whether the budget of steps is spent, or `until_success` has been reached.
    pub fn is_finished(&self) -> bool {
        self.progress.steps >= self.config.steps || self.progress.reached_success
    }

    /// Sets the budget to `steps` in all. An `until_success` that has been reached is dropped.
    pub fn set_budget(&mut self, steps: u64) -> Result<(), TrainError> {
        let until_success = self.config.until_success.filter(|_| !self.progress.reached_success);
        let config = Config { steps, until_success, ..self.config.clone() };
        config.check(self.task.spec())?;
        memory::check(&config, self.task.spec())?;
        (self.config, self.progress.reached_success) = (config, false);
        Ok(())
    }

    /// Changes `lr` from the next update on, which is how you run a schedule. Checkpoints keep it.
    /// On a GPU each change captures the update anew, so change it in steps.
    pub fn set_learning_rate(&mut self, lr: f64) -> Result<(), TrainError> {
        let config = Config { lr, ..self.config.clone() };
        config.check(self.task.spec())?;
        let mut learner = self.learner().clone();
        learner.set_learning_rate(lr as f32);
        self.runner.replace(learner);
        self.config = config;
        Ok(())
    }

    fn act_and_learn(&mut self) -> Result<(), TrainError> {
        let after = self.progress.steps + self.config.envs as u64;
        let due = self.updates_due(after);
        let ahead = due.min(BATCHES_AHEAD);
        for _ in ahead..due {
            let drawn = self.draw_batch()?;
            self.learn(drawn)?;
        }
        // Relabelling asks an environment, so it comes before they are set to work.
        let batches: Vec<_> = (0..ahead).map(|_| self.draw_batch()).collect::<Result<_, _>>()?;
        // Only now does the host need the last step's updates, which a GPU has run meanwhile.
        self.check_loss()?;
        let actions = self.choose_actions().map_err(|error| match error {
            PolicyError::NotFinite => self.diverged("the policy's output"),
            other => other.into(),
        })?;
        self.collector.announce(&actions)?;
        batches.into_iter().try_for_each(|drawn| self.learn(drawn))?;

        for finished in self.collector.step(&actions)? {
            self.progress.episodes += 1;
            self.progress.episodes_cut += u64::from(finished.cut_by_time_limit);
            if self.progress.recent.len() == RECENT_EPISODES {
                self.progress.recent.pop_front();
            }
            self.progress.recent.push_back(finished.outcome);
            self.store(finished.episode)?;
        }
        self.progress.steps = after;
        Ok(())
    }

    fn check_loss(&self) -> Result<(), TrainError> {
        match &self.observed.latest_update {
            Some(update) if !download(update.critic_loss.clone())[0].is_finite() => {
                Err(self.diverged("the critics' loss"))
            }
            _ => Ok(()),
        }
    }

    /// Updates wait for the first whole episode, and then catch up.
    fn updates_due(&self, steps: u64) -> u64 {
        let learning_steps = steps.saturating_sub(self.config.warmup_steps);
        let wanted = (learning_steps as f64 * self.config.updates_per_step) as u64;
        if self.replay.is_empty() { 0 } else { wanted.saturating_sub(self.runner.updates()) }
    }

    fn draw_batch(&mut self) -> Result<(PackedBatch, Vec<Pick>), TrainError> {
        let needs_noise = self.runner.needs_noise();
        let Progress { replay_rng, learner_rng, value_range, normalizer, .. } = &mut self.progress;
        let batch =
            self.replay.sample(self.config.batch, self.collector.goal_rule(), replay_rng)?;
        value_range.widen(&batch);
        let limits = value_range.limits(&self.config);

        let (spec, goals) = (self.task.spec(), &mut self.observed.replayed_goals);
        // Rows from all over the batch and others each time, as a selector may give them in order.
        let stride = batch.len().div_ceil(REPLAYED_GOALS_PER_BATCH);
        let rows = batch.next_inputs.chunks(spec.input_dim());
        for input in rows.skip(self.runner.updates() as usize % stride).step_by(stride) {
            goals.extend(&input[spec.state_dim..][..spec.goal_dim]);
        }
        goals.drain(..goals.len().saturating_sub(REPLAYED_GOALS * spec.goal_dim));

        let noise = needs_noise.then_some(learner_rng);
        Ok((PackedBatch::new(&batch, normalizer.scaling(), noise, limits), batch.picks))
    }

    fn learn(&mut self, (batch, picks): (PackedBatch, Vec<Pick>)) -> Result<(), TrainError> {
        let update = self.runner.update(batch);
        if self.replay.wants_errors() {
            self.replay.record_errors(&picks, &download(update.td_errors()))?;
        }
        self.observed.latest_update = Some(update);
        Ok(())
    }

    fn choose_actions(&mut self) -> Result<Vec<f32>, PolicyError> {
        if self.progress.steps < self.config.warmup_steps {
            return Ok(self.collector.warmup_actions());
        }
        let scaling = self.progress.normalizer.scaling();
        self.collector.exploring_actions(|inputs, noise| {
            let features = scaling.features(inputs, &self.device);
            self.runner.inspect(|learner| {
                learner.head().choose(learner.policy_network().forward(features), Some(noise))
            })
        })
    }

    pub(crate) fn store(&mut self, episode: Episode) -> Result<(), TrainError> {
        if self.config.normalize {
            self.progress.normalizer.observe(&episode);
        }
        let inferred = self.replay.infers_terminations();
        self.replay.insert(episode)?;
        if self.replay.infers_terminations() != inferred {
            // The samples so far took successes to go on earning, which the task does not allow.
            self.progress.value_range = ValueRange::default();
        }
        Ok(())
    }

    pub(crate) fn diverged(&self, what: &'static str) -> TrainError {
        TrainError::Diverged { what, updates: self.runner.updates() }
    }

    fn refuse_after_failure(&self) -> Result<(), TrainError> {
        if self.observed.failed { Err(TrainError::Stopped) } else { Ok(()) }
    }

    /// Evaluates the present policy. Training is not affected.
    pub fn evaluate(&mut self) -> Result<Evaluation, TrainError> {
        let policy = self.policy()?;
        self.evaluator()?.evaluate(&policy)
    }

    /// The evaluator of this run, whose environments start on first use.
    pub fn evaluator(&mut self) -> Result<&mut Evaluator, TrainError> {
        let Config { eval, time_limit, seed, .. } = &self.config;
        let evaluator = match self.observed.evaluator.take() {
            Some(evaluator) => evaluator,
            None => Evaluator::new(&mut self.task, eval, *time_limit, *seed)?,
        };
        Ok(self.observed.evaluator.insert(evaluator))
    }

    /// A frozen copy of the present policy.
    pub fn policy(&self) -> Result<Policy, TrainError> {
        let (spec, scaling) =
            (self.task.spec().clone(), self.progress.normalizer.scaling().clone());
        let learner = self.learner();
        Ok(Policy::new(spec, scaling, learner.head(), learner.policy_network(), &self.device)?)
    }

    /// Writes everything needed to go on to `path`, replacing any file there all at once.
    pub fn save(&mut self, path: impl AsRef<Path>) -> Result<(), TrainError> {
        self.refuse_after_failure()?;
        self.check_loss()?;
        checkpoint::write(self, path.as_ref())
    }

    /// Where the run stands. On a GPU this waits for the updates so far.
    pub fn metrics(&self) -> Metrics {
        let Progress { steps, episodes, episodes_cut, .. } = self.progress;
        let recent = Evaluation::of(&Vec::from_iter(self.progress.recent.iter().copied()));
        let read = |update| Losses::read(update, self.runner.inspect(Learner::temperature));
        Metrics {
            steps,
            updates: self.runner.updates(),
            episodes,
            episodes_cut,
            train_return: recent.as_ref().map(|recent| recent.mean_return),
            train_success_rate: recent.and_then(|recent| recent.success_rate),
            losses: self.observed.latest_update.as_ref().map(read),
            selector: self.replay.stats(),
        }
    }

    /// Environment steps so far, over all environments.
    pub fn steps(&self) -> u64 {
        self.progress.steps
    }

    /// The settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The task.
    pub fn task(&self) -> &Task {
        &self.task
    }

    /// The networks and the temperature.
    pub fn learner(&self) -> &Learner {
        self.runner.learner()
    }

    /// Whether updates are being replayed from a graph captured on the GPU.
    pub fn is_captured(&self) -> bool {
        self.runner.is_captured()
    }

    /// The stored episodes.
    pub fn replay(&self) -> &Replay {
        &self.replay
    }

    /// Rows of achieved goals from the latest batches, to see what replay favours.
    pub fn replayed_goals(&self) -> Vec<f32> {
        self.observed.replayed_goals.iter().copied().collect()
    }

    /// How many environments did not repeat their saved episode when the run was resumed. Those
    /// episodes were truncated, so above 0 the run differs from an uninterrupted one.
    pub fn inexact_resumes(&self) -> usize {
        self.observed.inexact_resumes
    }
}
