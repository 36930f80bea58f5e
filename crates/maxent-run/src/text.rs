//! Results, errors and paths in words.

use std::path::Path;

use maxent_train::Evaluation;

/// An error and its causes, without those that their parent already quotes.
pub fn describe(error: &anyhow::Error) -> String {
    error.chain().skip(1).map(ToString::to_string).fold(error.to_string(), |text, cause| {
        if text.contains(&cause) { text } else { format!("{text}: {cause}") }
    })
}

/// The rates of success, if there are any, and the mean return.
pub fn score(evaluation: &Evaluation) -> String {
    let rates = evaluation.success_rate.zip(evaluation.any_success_rate);
    let success = rates.map(|(last, any)| {
        format!("success {:.0}% at the last step and {:.0}% at any, ", 100.0 * last, 100.0 * any)
    });
    format!("{}return {}", success.unwrap_or_default(), number(evaluation.mean_return))
}

/// What a [`score`] was measured on.
pub fn method(evaluation: &Evaluation) -> String {
    let actions = if evaluation.stochastic { "sampled" } else { "likeliest" };
    let plural = if evaluation.episodes == 1 { "" } else { "s" };
    format!("{} episode{plural} of {actions} actions", evaluation.episodes)
}

/// With one decimal, or as many more as three significant digits take.
pub fn number(value: f64) -> String {
    match value.abs() {
        0.0 => "0.0".into(),
        ..1e-3 => format!("{value:.2e}"),
        size => format!("{value:.*}", (2.0 - size.log10().floor()).max(1.0) as usize),
    }
}

/// A path as it must be typed in a shell.
pub fn quoted(path: &Path) -> String {
    let text = path.display().to_string();
    let plain = text.chars().all(|letter| letter.is_alphanumeric() || "/._-".contains(letter));
    if plain { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn small_returns_keep_their_digits() {
        let shown = [-0.0, -0.0213, -0.6, -3.21e-5, -187.46].map(super::number);
        assert_eq!(shown, ["0.0", "-0.0213", "-0.600", "-3.21e-5", "-187.5"]);
    }
}
