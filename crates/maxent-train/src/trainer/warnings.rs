use maxent_ops::Precision;

use crate::{EvalConfig, Trainer, Warning, evaluate::Aim};

/// A task that says nothing of success for this many steps probably never will.
const STEPS_WITHOUT_SUCCESS: u64 = 1000;
const STEPS_WITHOUT_SIGNAL: u64 = 5000;

impl Trainer {
    /// What the user may not expect of this run, as far as that can be known by now. It is cheap
    /// enough to ask after every step.
    pub fn warnings(&self) -> Vec<Warning> {
        let (config, tally, unsaved) = (&self.config, &self.experience.tally, &self.unsaved);
        let relabels = self.task.spec().has_goals() && config.her.relabels();
        let is_flat = !tally.has_signal && !relabels && tally.steps >= STEPS_WITHOUT_SIGNAL;
        // A run of format 1 has yet to show this again.
        let has_stepped = tally.first_reward.is_some();
        let is_silent = has_stepped
            && !tally.reports_success
            && (tally.episodes > 0 || tally.steps >= STEPS_WITHOUT_SUCCESS);
        let first_evaluation = match config.eval.every {
            EvalConfig::AUTO_EVERY => EvalConfig::USUAL_INTERVAL,
            0 => u64::MAX,
            every => every,
        };
        let may_stop = Aim::of(config).is_set();
        let selector = self.replay().stats();
        let falls_short = self.progress.evaluation.as_ref().is_some_and(|result| {
            let recent = self.recent_episodes();
            recent.is_some_and(|recent| {
                result.falls_short_of(recent.mean_return, recent.success_rate)
            })
        });
        let has_updates = config.planned_updates() >= 1.0;
        let warnings = [
            (!has_updates).then_some(Warning::NoUpdates),
            tally.first_reward.filter(|_| is_flat).map(Warning::FlatRewards),
            (config.until_success.is_some() && is_silent).then_some(Warning::NoSuccessReported),
            (may_stop && first_evaluation >= config.steps).then_some(Warning::NoEarlyEvaluation),
            unsaved.success_not_held.then_some(Warning::SuccessNotHeld),
            (self.task.spec().max_steps.is_none() && tally.episodes_cut > 0)
                .then_some(Warning::EpisodesCut(config.time_limit)),
            tally
                .early_truncation
                .filter(|_| self.task.has_other_time_limit())
                .map(Warning::TruncatedEarly),
            tally.timeouts.hidden_limit().map(Warning::HiddenTimeLimit),
            (selector.failed_refits > 0).then_some(Warning::FailedRefit(selector.last_failure)),
            (unsaved.inexact_resumes > 0).then_some(Warning::InexactResume),
            unsaved.no_copies.clone(),
            (has_updates && falls_short).then_some(Warning::SamplingDoesBetter),
            (config.precision == Precision::Bf16 && !Precision::has_bf16(&self.device))
                .then_some(Warning::NoBf16),
        ];
        warnings.into_iter().flatten().collect()
    }
}
