use maxent_core::require;

use crate::Result;

/// What to optimise, and how exactly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SolveConfig {
    /// The temperature: the reward for each nat of entropy. 0 gives ordinary dynamic programming.
    pub alpha: f64,
    /// The discount. From 1 up it needs a horizon, or an MDP whose values stay finite.
    pub gamma: f64,
    /// The time of the last decision, so that there are `horizon + 1`; `None` for no limit.
    pub horizon: Option<usize>,
    /// The error to prove, relative to the largest |v|, or to α ln(actions) if that is larger.
    pub tolerance: f64,
}

impl SolveConfig {
    /// The tolerance that [`new`](Self::new) sets.
    pub const DEFAULT_TOLERANCE: f64 = 1e-8;

    /// No horizon, and the default tolerance.
    pub fn new(alpha: f64, gamma: f64) -> Self {
        Self { alpha, gamma, horizon: None, tolerance: Self::DEFAULT_TOLERANCE }
    }

    /// Refuses a setting that is out of range. Every solver calls it; call it yourself to fail
    /// before loading a large MDP.
    pub fn check(&self) -> Result<()> {
        for (name, value) in [("alpha", self.alpha), ("gamma", self.gamma)] {
            let holds = value >= 0.0 && value.is_finite();
            require(holds, name, format_args!("{value:?}"), "finite and at least 0")?;
        }
        let tolerance = self.tolerance;
        let holds = tolerance > 0.0 && tolerance < 1.0;
        Ok(require(holds, "tolerance", format_args!("{tolerance:?}"), "above 0 and below 1")?)
    }

    /// The length of the time axis of the results: 1 without a horizon.
    pub fn steps(&self) -> usize {
        self.horizon.map_or(1, |horizon| horizon.saturating_add(1))
    }
}
