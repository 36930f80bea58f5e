/// A goal's numbers share a distance, so one that varies by less than this share of the widest
/// means little, and is never magnified beyond that.
pub const NARROWEST_GOAL: f64 = 0.05;

/// A positive unit for each number of these goals: its standard deviation, or [`NARROWEST_GOAL`] of
/// the largest.
pub fn goal_spreads(goals: &[&[f32]]) -> Vec<f64> {
    let count = goals.len() as f64;
    let deviation = |axis: usize| {
        let values = || goals.iter().map(|goal| f64::from(goal[axis]));
        let mean = values().sum::<f64>() / count;
        (values().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt()
    };
    let deviations = Vec::from_iter((0..goals.first().map_or(0, |goal| goal.len())).map(deviation));
    let widest = deviations.iter().copied().fold(0.0, f64::max);
    let least = if widest > 0.0 { NARROWEST_GOAL * widest } else { 1.0 };
    deviations.into_iter().map(|deviation| deviation.max(least)).collect()
}
