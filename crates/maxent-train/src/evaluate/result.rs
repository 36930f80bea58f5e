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
}

/// What one episode earned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub total_reward: f64,
    pub steps: usize,
    /// What its last step said, and the best that any said.
    pub success: Option<bool>,
    pub any_success: Option<bool>,
}

impl Evaluation {
    pub(crate) fn of(outcomes: &[Outcome], stochastic: bool) -> Option<Self> {
        let returns = || outcomes.iter().map(|outcome| outcome.total_reward);
        let mean_return = mean(returns())?;
        // Some tasks mention success only when there is one.
        let reports =
            outcomes.iter().any(|outcome| outcome.success.or(outcome.any_success).is_some());
        let rate = |success: fn(&Outcome) -> Option<bool>| {
            mean(outcomes.iter().map(|one| f64::from(success(one) == Some(true))))
                .filter(|_| reports)
        };
        Some(Self {
            episodes: outcomes.len(),
            mean_return,
            std_return: mean(returns().map(|total| (total - mean_return).powi(2)))?.sqrt(),
            mean_length: mean(outcomes.iter().map(|outcome| outcome.steps as f64))?,
            success_rate: rate(|outcome| outcome.success),
            any_success_rate: rate(|outcome| outcome.any_success),
            stochastic,
        })
    }

    /// One of its two rates of success.
    pub fn rate(&self, at: SuccessAt) -> Option<f64> {
        match at {
            SuccessAt::Last => self.success_rate,
            SuccessAt::Any => self.any_success_rate,
        }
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
