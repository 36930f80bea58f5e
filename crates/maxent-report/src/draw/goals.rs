//! Achieved goals, as dots coloured by their priority.

use maxent_core::Rng;

use super::axis::{Axis, Scale};
use super::evenly_spaced;
use super::plot::Plot;
use crate::GoalPoint;
use crate::format::number;

const MAX_DOTS: usize = 3000;
/// The colours of the lowest priority, of uniform replay and of the highest priority.
const COLOURS: [[f64; 3]; 3] = [[49.0, 120.0, 220.0], [160.0, 160.0, 165.0], [240.0, 90.0, 20.0]];

/// A picture of goals, and what a reader needs with it.
pub struct GoalScatter {
    pub svg: String,
    /// Which coordinates are shown, and how.
    pub caption: String,
    /// The colour scale, as HTML. Empty if all priorities are equal.
    pub key: String,
}

impl GoalScatter {
    /// The picture of the [`usable`] goals, if any.
    pub fn new(goals: &[GoalPoint], size: [f64; 2]) -> Option<Self> {
        let (dim, goals) = usable(goals)?;
        let mut goals: Vec<_> = evenly_spaced(&goals, MAX_DOTS).copied().collect();
        // The favoured goals are the rare ones, so they are drawn last.
        goals.sort_by(|left, right| left.priority.total_cmp(&right.priority));
        let (lowest, highest) = (goals.first()?.priority, goals.last()?.priority);

        let priorities: Vec<f64> = goals.iter().map(|goal| goal.priority).collect();
        let columns = columns(&goals, dim);
        let coordinate = |axis: usize| (format!("goal[{axis}]"), columns[axis].clone());
        let ((x_label, mut xs), (y_label, mut ys)) = match informative_axes(&columns) {
            Some([x, y]) => (coordinate(x), coordinate(y)),
            None => (coordinate(0), ("priority".into(), priorities.clone())),
        };

        let mut caption = format!("Each dot is one of {} goals achieved in replay.", goals.len());
        if dim > 2 {
            caption += &format!(
                " Of their {dim} coordinates, {x_label} and {y_label} show the most spread."
            );
        }
        if columns.iter().flatten().all(|value| value.fract() == 0.0) {
            let mut rng = Rng::new(0);
            let coordinates = xs.iter_mut().chain(ys.iter_mut().filter(|_| dim > 1));
            coordinates.for_each(|value| *value += rng.between(-0.25, 0.25));
            caption += " They are whole numbers, scattered a little so that all can be seen.";
        }

        let axes = [&xs, &ys].map(|values| Axis::new(Scale::Linear, values.iter().copied()));
        let plot = Plot::new(size, axes, [x_label, y_label]);
        let top = highest.max(2.0);
        let dot = |index: usize| {
            let [x, y] = plot.place([xs[index], ys[index]]);
            let fill = colour(priorities[index].max(0.0).log(top));
            format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="2.4" fill="{fill}"/>"#)
        };
        let dots: String = (0..goals.len()).map(dot).collect();
        let svg = plot.svg("Achieved goals", &format!(r#"<g fill-opacity=".8">{dots}</g>"#));
        if lowest == highest {
            caption += " All have the same chance of replay.";
            return Some(Self { svg, caption, key: String::new() });
        }
        caption += " Colour is the chance of replay, relative to uniform replay.";
        Some(Self { svg, caption, key: colour_key(top) })
    }
}

/// The size of the first goal, and the finite ones of that size.
pub fn usable(goals: &[GoalPoint]) -> Option<(usize, Vec<&GoalPoint>)> {
    let dim = goals.iter().map(|goal| goal.achieved_goal.len()).find(|&dim| dim > 0)?;
    let is_usable = |goal: &&GoalPoint| goal.achieved_goal.len() == dim && goal.is_finite();
    Some((dim, goals.iter().filter(is_usable).collect()))
}

/// Each coordinate of the achieved goals.
pub fn columns(goals: &[&GoalPoint], dim: usize) -> Vec<Vec<f64>> {
    let column = |axis: usize| goals.iter().map(|goal| goal.achieved_goal[axis].into()).collect();
    (0..dim).map(column).collect()
}

/// The axis with the most variance, and the one with the most that the first does not explain, in
/// order of index. `None` if there is only one axis.
pub fn informative_axes(columns: &[Vec<f64>]) -> Option<[usize; 2]> {
    let centre = |column: &Vec<f64>| {
        let mean = column.iter().sum::<f64>() / column.len() as f64;
        column.iter().map(|value| value - mean).collect()
    };
    let centred: Vec<Vec<f64>> = columns.iter().map(centre).collect();
    let dot =
        |a: usize, b: usize| centred[a].iter().zip(&centred[b]).map(|(a, b)| a * b).sum::<f64>();
    let best = |except: Option<usize>, merit: &dyn Fn(usize) -> f64| {
        let axes = (0..columns.len()).filter(|&axis| Some(axis) != except);
        axes.min_by(|&a, &b| merit(b).total_cmp(&merit(a)))
    };
    let first = best(None, &|axis| dot(axis, axis))?;
    let spread = dot(first, first).max(f64::MIN_POSITIVE);
    let second = best(Some(first), &|axis| dot(axis, axis) - dot(axis, first).powi(2) / spread)?;
    Some([first.min(second), first.max(second)])
}

/// The colour at `level`, from −1 through 0 for uniform replay to 1.
fn colour(level: f64) -> String {
    let (end, share) = (COLOURS[if level < 0.0 { 0 } else { 2 }], level.abs().min(1.0));
    let channel = |index: usize| (COLOURS[1][index] * (1.0 - share) + end[index] * share) as u8;
    format!("#{:02x}{:02x}{:02x}", channel(0), channel(1), channel(2))
}

fn colour_key(top: f64) -> String {
    let stops = [-1.0, 0.0, 1.0].map(colour).join(",");
    let (low, high) = (number(1.0 / top), number(top));
    format!(
        r#"<div class="key"><i style="background:linear-gradient(90deg,{stops})"></i><span>≤ {low}×</span><span>1×</span><span>{high}×</span></div>"#
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_of_the_widest_axis_is_not_informative() {
        let (flat, narrow) = (vec![50.0; 4], vec![0.0, 1.0, 0.0, 1.0]);
        let (wide, copy) = (vec![0.0, 0.0, 9.0, 9.0], vec![0.0, 0.0, 8.0, 8.0]);
        assert_eq!(informative_axes(&[flat.clone(), narrow, copy, wide]), Some([1, 3]));
        assert_eq!(informative_axes(&[flat.clone(), flat.clone(), flat.clone()]), Some([0, 1]));
        assert_eq!(informative_axes(&[flat]), None);
    }
}
