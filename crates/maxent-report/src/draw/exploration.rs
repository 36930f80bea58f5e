//! Where episodes ended and what they pursued, period by period.

use super::axis::{Axis, Scale};
use super::evenly_spaced;
use super::goals::{columns, informative_axes, usable};
use super::plot::Plot;
use crate::GoalPoint;

/// Each ends at this percentage of the episodes. Most is discovered early.
const PERIODS: [usize; 6] = [5, 10, 20, 35, 60, 100];
const MAX_DOTS: usize = 250;

/// A title and a picture for each period of `goals`, which are in order of time. None unless one of
/// them pursued a goal of its own.
pub fn exploration_svgs(goals: &[GoalPoint], size: [f64; 2]) -> Vec<(String, String)> {
    let (dim, goals) = usable(goals).unwrap_or_default();
    let has_pursued = |goal: &&GoalPoint| goal.pursued_goal.len() == dim;
    if !goals.iter().any(has_pursued) {
        return Vec::new();
    }
    let shown = informative_axes(&columns(&goals, dim)).unwrap_or([0, 0]);
    let point = |goal: &[f32]| shown.map(|axis| f64::from(goal[axis]));
    let ends = |goals: &[&GoalPoint]| -> Vec<_> {
        goals.iter().map(|goal| point(&goal.achieved_goal)).collect()
    };
    let pursued = |goals: &[&GoalPoint]| -> Vec<_> {
        goals.iter().copied().filter(has_pursued).map(|goal| point(&goal.pursued_goal)).collect()
    };
    let all = [ends(&goals), pursued(&goals)].concat();
    let axes = [0, 1].map(|axis| Axis::new(Scale::Linear, all.iter().map(|point| point[axis])));
    let plot = Plot::new(size, axes, shown.map(|axis| format!("goal[{axis}]")));
    let dots = |class: &str, points: Vec<[f64; 2]>| {
        let placed = evenly_spaced(&points, MAX_DOTS).map(|&point| plot.place(point));
        let path: String = placed.map(|[x, y]| format!("M{x:.1} {y:.1}h0")).collect();
        format!(r#"<path class="dots {class}" d="{path}"/>"#)
    };

    let picture = |(from, to): (usize, usize)| {
        let [start, end] = [from, to].map(|percent| percent * goals.len() / 100);
        let marks = dots("scenery", ends(&goals[..start]))
            + &dots("agent", ends(&goals[start..end]))
            + &dots("object", pursued(&goals[start..end]));
        let title = format!("{from}% to {to}% of the stored episodes");
        let svg = plot.svg(&title, &marks);
        (title, svg)
    };
    [0].into_iter().chain(PERIODS).zip(PERIODS).map(picture).collect()
}
