//! A [`Solution`] as JSON, as a table and as a picture.

mod headings;
mod json;
mod svg;
mod text;

use crate::Solution;

impl Solution<'_> {
    /// The action values at a state, at the first step under a horizon.
    pub fn q(&self, state: usize) -> &[f64] {
        &self.values.q[self.mdp.table.pairs_of(state)]
    }

    /// The policy at a state, at the first step under a horizon.
    pub fn policy(&self, state: usize) -> &[f64] {
        &self.values.policy[self.mdp.table.pairs_of(state)]
    }

    /// The settings in words.
    fn caption(&self) -> String {
        let config = &self.config;
        let horizon = config.horizon.map(|last| format!(", horizon {last} (showing t = 0)"));
        format!("alpha {:?}, gamma {:?}{}", config.alpha, config.gamma, horizon.unwrap_or_default())
    }
}

/// Writes numbers with as many decimals as give `digits` significant ones to a number of some size.
#[derive(Clone, Copy)]
struct Precision {
    digits: usize,
    /// `None` if the size calls for scientific notation.
    decimals: Option<usize>,
}

impl Precision {
    fn new(digits: usize, size: f64) -> Self {
        let whole_digits = if size == 0.0 { 1.0 } else { size.abs().log10().floor() + 1.0 };
        let plain = (-2.0..=digits as f64 + 1.0).contains(&whole_digits);
        Self { digits, decimals: plain.then_some((digits as f64 - whole_digits).max(0.0) as usize) }
    }

    fn show(self, number: f64) -> String {
        match self.decimals {
            // What rounds to 0 gets no sign.
            Some(decimals) if number.abs() * 10f64.powi(decimals as i32) < 0.5 => {
                format!("{:.decimals$}", 0.0)
            }
            Some(decimals) if number.abs() < 1e12 => format!("{number:.decimals$}"),
            _ => format!("{number:.*e}", self.digits - 1),
        }
    }
}
