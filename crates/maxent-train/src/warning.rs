use std::fmt;

/// Something about a run that its user may not expect. It goes on all the same.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Warning {
    /// The budget ends before the first update.
    NoUpdates,
    /// Every step so far has paid this, and none has terminated.
    FlatRewards(f32),
    /// `until_success` is set, and no step has said anything of success.
    NoSuccessReported,
    /// `until_success` or `until_return` is set, and the first evaluation comes only at the end.
    NoEarlyEvaluation,
    /// Episodes have the successes that `until_success` asks for, but not at their last step.
    SuccessNotHeld,
    /// The task has no time limit of its own, and episodes are cut at this one.
    EpisodesCut(usize),
    /// The task truncated an episode of this many steps, before the `time_limit` that was set.
    TruncatedEarly(usize),
    /// The task terminates its episodes at this step, which counts as a time limit.
    HiddenTimeLimit(usize),
    /// A fit of MEP's density failed, for this reason.
    FailedRefit(String),
    /// An episode could not be taken up where it was saved.
    InexactResume,
    /// Evaluation uses the training environment, as a second copy did not start for this reason.
    SingleInstance(String),
    /// Evaluation uses the training environment, as a copy did not repeat a training episode.
    CopiesDiffer,
    /// The likeliest actions do far worse than sampled ones.
    SamplingDoesBetter,
    /// `precision` is bf16, which this device lacks.
    NoBf16,
}

impl fmt::Display for Warning {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let borrowed = "so evaluation uses the training environment, and cuts its episode short";
        formatter.write_str(&match self {
            Self::NoUpdates => "the budget ends before the first update, so nothing will be \
                learned; raise `steps` above `warmup_steps`"
                .into(),
            Self::FlatRewards(reward) => format!(
                "every step so far has paid {reward} and none has terminated, so there is nothing \
                 to learn from yet; check the reward, or explore further with \
                 `exploration.persistence` = 0.9"
            ),
            Self::NoSuccessReported => "the task has reported no success or failure for \
                `until_success` to go by; give `is_success` in a step's info"
                .into(),
            Self::NoEarlyEvaluation => "`until_success` and `until_return` cannot stop this run \
                early, as it is evaluated only at the end; lower `eval.every`"
                .into(),
            Self::SuccessNotHeld => {
                "episodes succeed on the way but not at their last step, which \
                is what `until_success` goes by; `eval.success` = any counts them"
                    .into()
            }
            Self::EpisodesCut(limit) => {
                format!("episodes are cut at {limit} steps; change that with `time_limit`")
            }
            Self::TruncatedEarly(steps) => format!(
                "the task itself truncated an episode at {steps} steps, before `time_limit`; \
                 raise its own limit too"
            ),
            Self::HiddenTimeLimit(steps) => format!(
                "the task terminates at step {steps}, and nothing that it observes tells the time, so \
                 that is learned as a time limit. Report it as `truncated` or, if the deadline \
                 matters, add the time to the observation"
            ),
            Self::FailedRefit(cause) => {
                format!("a fit of MEP's density failed, so the one before was kept: {cause}")
            }
            Self::InexactResume => "the environment had failed or did not repeat its saved \
                episode, which was cut short, so the resume is not exact. Any state that the task \
                keeps between episodes, such as a curriculum's level, starts afresh"
                .into(),
            Self::SingleInstance(cause) => {
                let cause = cause.lines().next().unwrap_or_default();
                format!("a second copy of the task did not start, {borrowed} ({cause})")
            }
            Self::CopiesDiffer => format!(
                "a copy of the task did not repeat a training episode, {borrowed}. The task keeps \
                 state between episodes or ignores its seed; if that state scales its \
                 observations, remove it, as an exported policy would lack it"
            ),
            Self::SamplingDoesBetter => "the likeliest actions do far worse than the sampled ones \
                of training; `eval` and `export` sample with --stochastic"
                .into(),
            Self::NoBf16 => "`precision` is bf16, which this device lacks, so updates are in f32".into(),
        })
    }
}
