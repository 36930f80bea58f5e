//! Charts of values against steps.

use super::axis::{Axis, Scale};
use super::plot::Plot;
use crate::format::escape;

/// The colours that `style.css` defines. Further lines reuse them.
const COLOURS: usize = 10;
/// A long line keeps the lowest and the highest point of each of this many stretches.
const STRETCHES: usize = 300;
/// A line with no more points than this marks each one.
const MAX_DOTS: usize = 12;

/// The class that gives an element colour number `colour`.
pub fn colour_class(colour: usize) -> String {
    format!("c{}", colour % COLOURS)
}

/// One series of a chart.
#[derive(Default)]
pub struct Line {
    pub name: String,
    pub colour: usize,
    /// `[steps, value]`, in order of steps.
    pub points: Vec<[f64; 2]>,
    /// `[steps, low, high]` of a band around the line.
    pub band: Vec<[f64; 3]>,
    /// The steps past which the line is dashed.
    pub dashed_after: Option<f64>,
}

pub struct LineChart {
    pub title: String,
    pub scale: Scale,
    pub lines: Vec<Line>,
    /// A value to mark with a level line.
    pub threshold: Option<f64>,
}

impl LineChart {
    pub fn svg(&self, size: [f64; 2]) -> String {
        let points = || self.lines.iter().flat_map(|line| &line.points);
        let bands = self.lines.iter().flat_map(|line| &line.band).flat_map(|band| &band[1..]);
        let steps = Axis::new(Scale::Count, points().map(|point| point[0]));
        let values = Axis::new(self.scale, points().map(|point| &point[1]).chain(bands).copied());
        let plot = Plot::new(size, [steps, values], ["environment steps".into(), String::new()]);

        let mut marks = String::new();
        if let Some(level) = self.threshold.filter(|level| (0.0..=1.0).contains(level)) {
            marks += &polyline("threshold", &plot, &[[0.0, level], [f64::INFINITY, level]]);
        }
        // All bands go first, so that none covers a line.
        for draw in [Line::band_marks, Line::line_marks] {
            for line in &self.lines {
                let (class, name) = (colour_class(line.colour), escape(&line.name));
                let drawn = draw(line, &plot);
                marks += &format!(r#"<g class="{class}"><title>{name}</title>{drawn}</g>"#);
            }
        }
        plot.svg(&escape(&format!("{} against environment steps", self.title)), &marks)
    }
}

impl Line {
    fn band_marks(&self, plot: &Plot) -> String {
        let upper = self.band.iter().map(|&[steps, _, high]| [steps, high]);
        let lower = self.band.iter().rev().map(|&[steps, low, _]| [steps, low]);
        format!(r#"<polygon class="band" points="{}"/>"#, plot.path(upper.chain(lower)))
    }

    fn line_marks(&self, plot: &Plot) -> String {
        let points = thin(&self.points);
        let solid =
            points.partition_point(|point| self.dashed_after.is_none_or(|end| point[0] <= end));
        let mut marks = polyline("line", plot, &points[..solid]);
        if solid < points.len() {
            marks += &polyline("line dashed", plot, &points[solid.saturating_sub(1)..]);
        }
        if points.len() <= MAX_DOTS {
            for [x, y] in points.into_iter().map(|point| plot.place(point)) {
                marks += &format!(r#"<circle class="dot" cx="{x:.1}" cy="{y:.1}" r="2.5"/>"#);
            }
        }
        marks
    }
}

fn polyline(class: &str, plot: &Plot, points: &[[f64; 2]]) -> String {
    format!(r#"<polyline class="{class}" points="{}"/>"#, plot.path(points.iter().copied()))
}

/// Few enough points to draw, with both ends and every spike among them.
fn thin(points: &[[f64; 2]]) -> Vec<[f64; 2]> {
    if points.len() <= 2 * STRETCHES {
        return points.to_vec();
    }
    let mut kept = vec![points[0]];
    for stretch in points.chunks(points.len().div_ceil(STRETCHES)) {
        let mut extremes = [stretch[0]; 2];
        for &point in stretch {
            if point[1] < extremes[0][1] {
                extremes[0] = point;
            } else if point[1] > extremes[1][1] {
                extremes[1] = point;
            }
        }
        extremes.sort_by(|left, right| left[0].total_cmp(&right[0]));
        kept.extend(extremes);
    }
    kept.extend(points.last());
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_the_ends_and_the_spikes() {
        let mut points: Vec<_> = (0..100_000).map(|steps| [f64::from(steps), 0.0]).collect();
        points[777][1] = 9.0;
        points[778][1] = -9.0;

        let kept = thin(&points);

        assert!(kept.len() < 700 && kept.is_sorted_by_key(|point| point[0]));
        assert!([0, 777, 778, 99_999].iter().all(|&index| kept.contains(&points[index])));
    }
}
