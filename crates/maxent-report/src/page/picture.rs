//! Learning curves as a file of their own.

use super::comparison::Charts;
use crate::compare::Group;
use crate::draw::{STYLE, colour_class};
use crate::format::escape;
use crate::{Run, Score};

const WIDTH: f64 = 840.0;
const MARGIN: f64 = 16.0;
const MAX_COLUMNS: usize = 3;
const TITLE_HEIGHT: f64 = 26.0;
const LINE_HEIGHT: f64 = 22.0;
/// The room that a character of a variant's name needs, at a guess.
const CHARACTER: f64 = 7.5;

/// A standalone SVG, for a README, with a panel of learning curves for each task. The curves are
/// those of [`comparison_page`](crate::comparison_page).
pub fn learning_curves_svg(runs: &[Run]) -> String {
    let (tasks, variants) = (Group::by_task(runs), Group::by_variant(runs));
    let charts = Charts { variants: &variants, threshold: None };
    let columns = tasks.len().clamp(1, MAX_COLUMNS);
    let column_width = ((WIDTH - 2.0 * MARGIN) / columns as f64).floor();
    let chart_height = if columns == 1 { 300.0 } else { 230.0 };

    let (mut body, mut y, mut any_dashed) = (String::new(), MARGIN, false);
    for row in tasks.chunks(columns) {
        for (column, task) in row.iter().enumerate() {
            let chart = charts.score_chart(task);
            any_dashed |= chart.lines.iter().any(|line| {
                line.points.last().is_some_and(|last| line.dashed_after < Some(last[0]))
            });
            body += &format!(
                r#"<g transform="translate({} {})"><text class="title" x="4" y="-8">{}: {}</text>{}</g>"#,
                MARGIN + column as f64 * column_width,
                y + TITLE_HEIGHT,
                escape(task.name),
                Score::of(&task.runs).name(),
                chart.svg([column_width, chart_height]),
            );
        }
        y += TITLE_HEIGHT + chart_height + 6.0;
    }

    let (legend, y) = legend(&variants, y + LINE_HEIGHT);
    let mut caption = String::from("Interquartile mean over seeds, with 95% bootstrap intervals.");
    if any_dashed {
        caption += " Dashed: runs that have ended keep their last value.";
    }
    let (caption_y, height) = (y + LINE_HEIGHT, y + LINE_HEIGHT + MARGIN);
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}">
<style>
{STYLE}</style>
<rect class="backdrop" width="100%" height="100%" rx="10"/>
{body}
{legend}
<text x="{MARGIN}" y="{caption_y}">{caption}</text>
</svg>
"#
    )
}

/// The variants' names, in lines from the baseline `y` down, and the last line's baseline.
fn legend(variants: &[Group], mut y: f64) -> (String, f64) {
    let (mut legend, mut x) = (String::new(), MARGIN);
    for (colour, variant) in variants.iter().enumerate() {
        let width = 38.0 + CHARACTER * variant.name.chars().count() as f64;
        if x > MARGIN && x + width > WIDTH {
            (x, y) = (MARGIN, y + LINE_HEIGHT);
        }
        let (class, name) = (colour_class(colour), escape(variant.name));
        legend += &format!(
            r#"<g class="{class}" transform="translate({x} {y})"><path class="line" d="M0-4h16"/><text class="name" x="22">{name}</text></g>"#
        );
        x += width;
    }
    (legend, y)
}
