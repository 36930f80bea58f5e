//! When a trainer evaluates, and in which environments.

use maxent_core::Shape;
use maxent_nets::Policy;

use super::{Health, reading::cpu_for};
use crate::{
    Evaluation, Evaluator, TrainError, Trainer, Warning,
    evaluate::{Aim, Plan, interval},
};

impl Trainer {
    /// Evaluates the present policy, on the task as it stands in training.
    ///
    /// It uses copies of the task, and so leaves training alone, if they start and repeat a recent
    /// training episode. Otherwise it borrows the first training environment.
    pub fn evaluate(&mut self) -> Result<Evaluation, TrainError> {
        let policy = self.policy()?;
        self.try_copies(&policy)?;
        self.evaluate_by(&self.plan(), &policy)
    }

    /// The evaluator of this run on copies of its task, which start on first use.
    pub fn evaluator(&mut self) -> Result<&mut Evaluator, TrainError> {
        let (plan, config) = (self.plan(), &self.config);
        let evaluator = match self.unsaved.evaluator.take() {
            Some(evaluator) => evaluator,
            None => Evaluator::new(&mut self.task, &config.eval, config.time_limit, config.seed)?,
        };
        let evaluator = self.unsaved.evaluator.insert(evaluator);
        evaluator.plan = plan;
        Ok(evaluator)
    }

    /// The present policy's [film](Evaluator::film); empty if evaluation has no copies of the task.
    pub fn film(&mut self, episodes: usize) -> Result<Vec<Vec<Vec<Shape>>>, TrainError> {
        if !self.has_copies() || !self.experience.is_drawn() {
            return Ok(Vec::new());
        }
        let policy = self.policy()?;
        self.evaluator()?.film(&policy, episodes)
    }

    /// Whether the next [`step`](Self::step) only evaluates, as the last was interrupted in that.
    pub fn is_evaluation_due(&self) -> bool {
        self.progress.evaluation_due
    }

    /// Takes note of the steps since step `before`.
    pub(super) fn schedule_evaluation(&mut self, before: u64) {
        let (after, episodes) = (self.steps(), self.experience.tally.episodes);
        let every = interval(&self.config, self.task.spec(), after, episodes);
        let budget_spent = (before + 1..=after).contains(&self.config.steps);
        self.progress.evaluation_due =
            budget_spent || before.checked_div(every) != after.checked_div(every);
        self.progress.evaluation = None;
    }

    pub(super) fn evaluate_if_due(&mut self) -> Result<Option<Evaluation>, TrainError> {
        if !self.progress.evaluation_due {
            return Ok(None);
        }
        (self.unsaved.health == Health::Sound).ok_or(TrainError::Stopped)?;
        let evaluation = match self.evaluate_and_keep_best() {
            Ok(evaluation) => evaluation,
            Err(_) if self.unsaved.interrupt.is_raised() => return Ok(None),
            Err(error) => {
                self.progress.failed_evaluations += u64::from(error.is_from_task());
                self.unsaved.evaluator = None;
                return Err(error);
            }
        };
        self.progress.reached_aim = Aim::of(&self.config).is_reached_by(&evaluation);
        if let Some(wanted) = self.config.until_success {
            self.unsaved.success_not_held = !self.progress.reached_aim
                && evaluation.any_success_rate >= Some(wanted)
                && evaluation.success_rate == Some(0.0);
        }
        self.progress.evaluation_due = false;
        self.progress.evaluation = self.is_finished().then(|| evaluation.clone());
        Ok(Some(evaluation))
    }

    fn evaluate_and_keep_best(&mut self) -> Result<Evaluation, TrainError> {
        let (is_last, whole) = (self.steps() >= self.config.steps, self.plan());
        let plan = if is_last { whole.clone() } else { whole.clone().on_the_way(&self.config) };
        let policy = self.policy()?;
        self.try_copies(&policy)?;
        let evaluation = self.evaluate_by(&plan, &policy)?;
        let ends_run = is_last || Aim::of(&self.config).is_reached_by(&evaluation);
        self.keep_best(&policy, &evaluation, ends_run.then_some(&whole))?;
        Ok(evaluation)
    }

    pub(super) fn evaluation_seed(&self) -> u64 {
        self.config.seed.wrapping_add(self.progress.failed_evaluations << 32)
    }

    pub(super) fn plan(&self) -> Plan {
        let (config, seed) = (&self.config, self.evaluation_seed());
        let mut plan = Plan::new(&config.eval, self.task.spec(), config.time_limit, seed);
        plan.interrupt = self.unsaved.interrupt.clone();
        plan
    }

    fn has_copies(&self) -> bool {
        self.config.eval.envs > 0 && self.unsaved.no_copies.is_none()
    }

    pub(super) fn evaluate_by(
        &mut self,
        plan: &Plan,
        policy: &Policy,
    ) -> Result<Evaluation, TrainError> {
        let on_cpu = cpu_for(policy.network(), &self.device).map(|cpu| policy.to_device(&cpu));
        let policy = on_cpu.as_ref().unwrap_or(policy);
        if self.has_copies() {
            return plan.evaluate(&mut self.evaluator()?.envs, policy);
        }
        self.guarded(|trainer| trainer.experience.lend(|env| plan.evaluate(env, policy)))?
    }

    /// Gives up the copies of the task unless they repeat an episode of the `present` policy's training.
    fn try_copies(&mut self, present: &Policy) -> Result<(), TrainError> {
        if !self.has_copies() {
            return Ok(());
        }
        let fault = match self.evaluator() {
            Ok(copies) => (!copies.repeats_training_of(present)?).then_some(Warning::CopiesDiffer),
            Err(TrainError::Env(cause)) => Some(Warning::SingleInstance(cause.to_string())),
            Err(error) => return Err(error),
        };
        // An interrupt makes any copy fail.
        (!self.unsaved.interrupt.is_raised()).ok_or(TrainError::Interrupted)?;
        if fault.is_some() {
            (self.unsaved.no_copies, self.unsaved.evaluator) = (fault, None);
        }
        Ok(())
    }
}
