use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{SuccessAt, metrics::mean};

/// Fewer episodes say too little of their own spread.
const FEWEST_TO_COMPARE: usize = 5;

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
    /// The mean of their steps.
    #[serde(default)]
    pub mean_length: f64,
    /// The share whose last step was a success, if the task reports success.
    pub success_rate: Option<f64>,
    /// The share that had a success at any step.
    #[serde(default)]
    pub any_success_rate: Option<f64>,
    /// Whether actions were drawn from the policy, in place of the likeliest.
    #[serde(default)]
    pub stochastic: bool,
    /// Each number of [`Env::episode_info`](maxent_core::Env::episode_info), averaged over the episodes that gave it.
    #[serde(default)]
    pub info: BTreeMap<String, f64>,
}

/// What one episode earned.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub total_reward: f64,
    pub steps: usize,
    /// What its last step said, and the best that any said.
    pub success: Option<bool>,
    pub any_success: Option<bool>,
    pub info: BTreeMap<String, f64>,
}

impl Evaluation {
    pub(crate) fn of<'a>(
        outcomes: impl ExactSizeIterator<Item = &'a Outcome> + Clone,
        stochastic: bool,
    ) -> Option<Self> {
        let returns = || outcomes.clone().map(|outcome| outcome.total_reward);
        let mean_return = mean(returns())?;
        // Some tasks mention success only when there is one.
        let reports =
            outcomes.clone().any(|outcome| outcome.success.or(outcome.any_success).is_some());
        let rate = |success: fn(&Outcome) -> Option<bool>| {
            mean(outcomes.clone().map(|one| f64::from(success(one) == Some(true))))
                .filter(|_| reports)
        };
        let mut info = BTreeMap::<_, Vec<_>>::new();
        for (name, value) in outcomes.clone().flat_map(|outcome| &outcome.info) {
            info.entry(name).or_default().push(*value);
        }
        let info = info
            .into_iter()
            .filter_map(|(name, values)| Some((name.clone(), mean(values.into_iter())?)));
        Some(Self {
            episodes: outcomes.len(),
            mean_return,
            std_return: mean(returns().map(|total| (total - mean_return).powi(2)))?.sqrt(),
            mean_length: mean(outcomes.clone().map(|outcome| outcome.steps as f64))?,
            success_rate: rate(|outcome| outcome.success),
            any_success_rate: rate(|outcome| outcome.any_success),
            stochastic,
            info: info.collect(),
        })
    }

    /// One of its two rates of success.
    pub fn rate(&self, at: SuccessAt) -> Option<f64> {
        match at {
            SuccessAt::Last => self.success_rate,
            SuccessAt::Any => self.any_success_rate,
        }
    }

    /// Whether it has more successes than `other` or, with as many, a higher return.
    pub(crate) fn beats(&self, other: &Self, at: SuccessAt) -> bool {
        let merit = |of: &Self| (of.rate(at).unwrap_or(0.0), of.mean_return);
        merit(self) > merit(other)
    }

    /// Whether the likeliest actions did far worse than the sampled ones of recent training.
    pub fn falls_short_of(&self, train_return: f64, train_success_rate: Option<f64>) -> bool {
        // Three standard errors, where a rate's is at most that of a fair coin.
        let noise = |deviation: f64| 3.0 * deviation / (self.episodes as f64).sqrt();
        let rates = train_success_rate.zip(self.success_rate);
        let gap = train_return - self.mean_return;
        let size = train_return.abs().max(self.mean_return.abs());
        !self.stochastic
            && self.episodes >= FEWEST_TO_COMPARE
            && (rates.is_some_and(|(train, own)| train - own > noise(0.5).max(0.3))
                || gap > noise(self.std_return).max(0.5 * size))
    }
}
