/// How far each nonzero probability may put its row's sum off 1: a unit in the sixth decimal.
const SLACK_PER_ENTRY: f64 = 1e-6;

/// How far a row's sum may be off 1, however long the row.
const MAX_SLACK: f64 = 1e-3;

/// Rescales probabilities that sum to 1 but for rounding, or says what is wrong with them.
pub(super) fn normalise(probabilities: &mut [f64]) -> std::result::Result<(), String> {
    if let Some(index) = probabilities.iter().position(|p| !p.is_finite() || *p < 0.0) {
        return Err(format!(
            "entry {index} is {:?}, which is no probability",
            probabilities[index]
        ));
    }
    let sum = probabilities.iter().fold(0.0, |sum, p| sum + p);
    let entries = probabilities.iter().filter(|&&p| p > 0.0).count() as f64;
    if (sum - 1.0).abs() > (entries * SLACK_PER_ENTRY).min(MAX_SLACK) {
        let shown = (sum * 1e12).round() / 1e12;
        return Err(format!("the probabilities sum to {shown:?}, but must sum to 1"));
    }
    probabilities.iter_mut().for_each(|p| *p /= sum);
    Ok(())
}
