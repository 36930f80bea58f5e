//! The training loop: its state and its steps here, and the rest beside it.

mod best;
mod evaluation;
mod reading;
mod warnings;

use best::Best;
use burn::tensor::Device;
use maxent_core::{Interrupt, Rng};
use maxent_nets::{Origin, Policy, download};
use maxent_replay::{Pick, Replay};
use reading::Lag;
use serde::{Deserialize, Serialize};

use crate::{
    Config, Evaluation, Evaluator, Learner, Metrics, Task, TrainError, Warning,
    experience::Experience,
    learner::{PackedBatch, Runner},
    memory::{self, BATCHES_AHEAD},
};

/// The most updates in one [`Trainer::step`].
const MOST_UPDATES: u64 = 256;
/// The steps between looks at the weights, and before the one look at what a stored step takes.
const STEPS_PER_CHECK: u64 = 1000;

/// The training loop. The caller steps it, and may look at it or save it between any two steps.
///
/// On the CPU, one task, config and seed give the same bits on any number of cores.
pub struct Trainer {
    pub(crate) task: Task,
    pub(crate) config: Config,
    pub(crate) device: Device,
    pub(crate) runner: Runner,
    pub(crate) experience: Experience,
    pub(crate) progress: Progress,
    pub(crate) unsaved: Unsaved,
}

/// What a checkpoint holds besides the learner and the experience.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Progress {
    #[serde(rename = "reached_success")]
    pub reached_aim: bool,
    learner_rng: Rng,
    /// An evaluation has to come before the next step.
    #[serde(default)]
    evaluation_due: bool,
    /// The evaluation with which the run finished.
    #[serde(default)]
    pub evaluation: Option<Evaluation>,
    /// Each moves the evaluations on to other episodes, since the same ones would fail again.
    #[serde(default)]
    failed_evaluations: u64,
    #[serde(default)]
    pub best: Option<Best>,
    /// The run started from another's networks, which act in its warm-up.
    #[serde(default)]
    pub is_pretrained: bool,
    #[serde(default)]
    lag: Lag,
}

impl Progress {
    pub fn new(learner_rng: Rng) -> Self {
        Self {
            reached_aim: false,
            learner_rng,
            evaluation_due: false,
            evaluation: None,
            failed_evaluations: 0,
            best: None,
            is_pretrained: false,
            lag: Lag::default(),
        }
    }
}

/// What belongs to this process alone.
#[derive(Default)]
pub(crate) struct Unsaved {
    evaluator: Option<Evaluator>,
    /// Why evaluation uses the training environment, once that has been found necessary.
    no_copies: Option<Warning>,
    success_not_held: bool,
    pub inexact_resumes: usize,
    health: Health,
    interrupt: Interrupt,
    /// The bytes that the run could take when it started.
    memory: f64,
}

impl Unsaved {
    pub fn new(memory: f64) -> Self {
        Self { memory, ..Self::default() }
    }
}

/// A batch, with what replay must be told of it afterwards.
struct Drawn {
    packed: PackedBatch,
    picks: Vec<Pick>,
    error_shares: Vec<f32>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Health {
    #[default]
    Sound,
    /// An environment is in an unknown state, which a resume mends.
    TaskFailed,
    Failed,
}

impl Trainer {
    /// Steps until [`is_finished`](Self::is_finished), and returns the last evaluation.
    pub fn train(&mut self) -> Result<Evaluation, TrainError> {
        while !self.is_finished() {
            (!self.unsaved.interrupt.is_raised()).ok_or(TrainError::Interrupted)?;
            self.step()?;
        }
        self.progress.evaluation.clone().map_or_else(|| self.evaluate(), Ok)
    }

    /// Takes one step in each environment, with the updates that are due. Where those are more than
    /// 256, it makes that many and leaves the rest, and the step, to the next call.
    ///
    /// Returns an evaluation every `eval.every` steps and at the end of the budget. After an error
    /// in training it refuses to step. It also refuses to save, so that it cannot replace a good
    /// checkpoint, unless the error [came from the task](TrainError::is_from_task).
    pub fn step(&mut self) -> Result<Option<Evaluation>, TrainError> {
        if !self.progress.evaluation_due {
            self.guarded(Self::act_and_learn)?;
        }
        self.evaluate_if_due()
    }

    /// Lets `interrupt` end a [`step`](Self::step) early, in an evaluation or between updates. The
    /// run can then be saved, and goes on exactly.
    pub fn set_interrupt(&mut self, interrupt: Interrupt) {
        self.unsaved.interrupt = interrupt;
    }

    /// Whether the budget of steps is spent, or `until_success` or `until_return` has been reached.
    pub fn is_finished(&self) -> bool {
        let Progress { reached_aim, evaluation_due, .. } = self.progress;
        (self.steps() >= self.config.steps || reached_aim) && !evaluation_due
    }

    /// Sets the budget to `steps` in all. Once `until_success` or `until_return` has been reached,
    /// both are dropped.
    pub fn set_budget(&mut self, steps: u64) -> Result<(), TrainError> {
        let mut config = Config { steps, ..self.config.clone() };
        if self.progress.reached_aim {
            config.drop_aims();
        }
        config.check(self.task.spec())?;
        memory::check_within(&config, self.task.spec(), None, self.unsaved.memory)?;
        self.follow(config);
        self.progress.reached_aim = false;
        Ok(())
    }

    /// Changes `lr` from the next update on, which is how you run a schedule. Checkpoints keep it.
    /// On a GPU each change captures the update anew, so change it in steps.
    pub fn set_learning_rate(&mut self, lr: f64) -> Result<(), TrainError> {
        let config = Config { lr, ..self.config.clone() };
        config.check(self.task.spec())?;
        self.follow(config);
        Ok(())
    }

    fn follow(&mut self, config: Config) {
        let mut learner = self.learner().clone();
        learner.schedule.follow(&config);
        self.runner.replace(learner);
        self.config = config;
    }

    /// Runs `work`, which leaves the trainer half-way if it fails or panics.
    fn guarded<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, TrainError>,
    ) -> Result<T, TrainError> {
        (self.unsaved.health == Health::Sound).ok_or(TrainError::Stopped)?;
        self.unsaved.health = Health::Failed;
        let result = work(self);
        self.unsaved.health = match &result {
            Ok(_) => Health::Sound,
            Err(error) if error.is_from_task() => Health::TaskFailed,
            Err(_) => Health::Failed,
        };
        result
    }

    fn act_and_learn(&mut self) -> Result<(), TrainError> {
        let before = self.steps();
        let due = self.updates_due(before + self.config.envs as u64)?;
        let ahead = due.min(BATCHES_AHEAD);
        for made in 0..due - ahead {
            if made == MOST_UPDATES - BATCHES_AHEAD || self.unsaved.interrupt.is_raised() {
                return Ok(());
            }
            let drawn = self.draw_batch()?;
            self.learn(drawn)?;
        }
        // Relabelling asks an environment, so it comes before they are set to work.
        let batches: Vec<_> = (0..ahead).map(|_| self.draw_batch()).collect::<Result<_, _>>()?;
        let is_random = self.steps() < self.config.warmup_steps && !self.progress.is_pretrained;
        let actions =
            if is_random { self.experience.warmup_actions() } else { self.policy_actions()? };
        self.experience.announce(&actions)?;
        batches.into_iter().try_for_each(|drawn| self.learn(drawn))?;
        let stepped = self.experience.step(&actions);
        // The step counts even if a reset after it has failed.
        self.schedule_evaluation(before);
        stepped?;

        if self.progress.evaluation_due || before / STEPS_PER_CHECK < self.steps() / STEPS_PER_CHECK
        {
            self.check_loss()?;
            self.check_critics()?;
        }
        if (before..self.steps()).contains(&STEPS_PER_CHECK) {
            self.check_stored_size()?;
        }
        Ok(())
    }

    fn check_loss(&self) -> Result<(), TrainError> {
        let loss = self.runner.inspect_update(|update| download(update.critic_loss.clone())[0]);
        loss.is_none_or(f32::is_finite).ok_or_else(|| self.diverged("the critics' loss"))
    }

    /// A GPU's fast arithmetic may drop a NaN on its way to the loss, but not from the weights.
    fn check_critics(&self) -> Result<(), TrainError> {
        let finite = self.runner.inspect(|agent| {
            agent
                .critics()
                .current()
                .parameters()
                .into_iter()
                .flat_map(download)
                .all(f32::is_finite)
        });
        finite.ok_or_else(|| self.diverged("a weight of the critics"))
    }

    /// Short episodes and long infos take more memory than the spec could tell.
    fn check_stored_size(&self) -> Result<(), TrainError> {
        let replay = self.replay();
        let bytes = replay.episodes().map(|episode| episode.bytes() as f64).sum::<f64>();
        // Of many environments, only those whose episodes were the shortest have finished one yet.
        let step_bytes =
            (2 * replay.len() as u64 >= self.steps()).then(|| bytes / replay.len() as f64);
        memory::check_within(&self.config, self.task.spec(), step_bytes, self.unsaved.memory)
            .map(drop)
    }

    fn updates_due(&mut self, steps: u64) -> Result<u64, TrainError> {
        let learning_steps = steps.saturating_sub(self.config.warmup_steps);
        let wanted = (learning_steps as f64 * self.config.updates_per_step) as u64;
        let due = wanted.saturating_sub(self.runner.updates());
        Ok(if due > 0 && self.experience.prepare_to_sample()? { due } else { 0 })
    }

    fn draw_batch(&mut self) -> Result<Drawn, TrainError> {
        if std::mem::take(&mut self.experience.tally.samples_changed) {
            self.runner.forget_rewards();
        }
        let mut batch = self.experience.sample(self.runner.updates())?;
        let tally = &self.experience.tally;
        let noise = self.runner.needs_noise().then_some(&mut self.progress.learner_rng);
        let (limits, error_shares) = self.runner.convert(&mut batch);
        let packed = PackedBatch::new(&batch, tally.normalizer.scaling(), noise, limits);
        Ok(Drawn { packed, picks: batch.picks, error_shares })
    }

    fn learn(&mut self, Drawn { packed, picks, error_shares }: Drawn) -> Result<(), TrainError> {
        self.runner.update(packed);
        self.note_update(picks, error_shares)
    }

    pub(crate) fn diverged(&self, what: &'static str) -> TrainError {
        TrainError::Diverged { what, updates: self.runner.updates() }
    }

    /// A frozen copy of the present policy.
    pub fn policy(&self) -> Result<Policy, TrainError> {
        let (spec, learner) = (self.task.spec().clone(), self.learner());
        let scaling = self.experience.tally.normalizer.scaling().clone();
        let policy =
            Policy::new(spec, scaling, learner.head(), learner.policy_network(), &self.device)?
                .with_critics(learner.critics(), learner.agent.critics().mix());
        let (steps, evaluation_seed) = (self.steps(), self.evaluation_seed());
        let origin = Origin { steps, evaluation_seed, witness: self.experience.witness() };
        Ok(policy.with_origin(Some(origin)).with_layout(self.task.layout().cloned())?)
    }

    /// Refuses a run that must not replace a good checkpoint.
    pub(crate) fn check_saveable(&self) -> Result<(), TrainError> {
        (self.unsaved.health != Health::Failed).ok_or(TrainError::Stopped)?;
        self.check_loss()
    }

    /// Where the run stands. On a GPU this waits for the updates so far.
    pub fn metrics(&self) -> Metrics {
        let (tally, recent) = (&self.experience.tally, self.recent_episodes());
        Metrics {
            steps: tally.steps,
            updates: self.runner.updates(),
            episodes: tally.episodes,
            episodes_cut: tally.episodes_cut,
            pursuits: tally.frontier.as_ref().map_or(0, |frontier| frontier.pursuits),
            train_return: recent.as_ref().map(|recent| recent.mean_return),
            train_success_rate: recent.as_ref().and_then(|recent| recent.success_rate),
            train_length: recent.as_ref().map(|recent| recent.mean_length),
            train_info: recent.map(|recent| recent.info).unwrap_or_default(),
            losses: self.runner.losses(),
            selector: self.replay().stats(),
        }
    }

    fn recent_episodes(&self) -> Option<Evaluation> {
        Evaluation::of(self.experience.tally.recent.iter(), true)
    }

    /// Environment steps so far, over all environments.
    pub fn steps(&self) -> u64 {
        self.experience.tally.steps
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

    /// The stored episodes. Those under way are sampled too, but are not among them.
    pub fn replay(&self) -> &Replay {
        &self.experience.replay
    }

    /// Rows of achieved goals from the latest batches, to see what replay favours.
    pub fn replayed_goals(&self) -> Vec<f32> {
        self.experience.tally.replayed_goals.iter().copied().collect()
    }

    /// How many environments did not repeat their saved episode when the run was resumed. Those
    /// episodes were truncated, so above 0 the run differs from an uninterrupted one.
    pub fn inexact_resumes(&self) -> usize {
        self.unsaved.inexact_resumes
    }
}
