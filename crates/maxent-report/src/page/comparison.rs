//! The page that compares many runs.

use super::{WIDE, card, document, note};
use crate::compare::{Curve, Group, TextTable, ranking};
use crate::draw::{Line, LineChart, Scale, colour_class};
use crate::format::escape;
use crate::run::{Metric, Run};
use crate::{Rank, Score, Summary, TaskSummary};

const METHOD: &str = r#"<h2>Method</h2>
<ul class="card">
<li>A curve is the interquartile mean over runs: the mean without the best and the worst quarter.
Its band is a 95% percentile bootstrap interval at each step. With few runs, such intervals are
too narrow.</li>
<li>Runs are interpolated between their measurements. A run that has ended, on success or for any
other reason, keeps its last value, and the curve is dashed from there.</li>
<li>Final values are each run's last, whatever its length. They flatter runs that stopped on success:
judge those by steps and time.</li>
<li>Steps and time run to the first evaluation that reached the success rate. A run that never did
counts as needing more than it had.</li>
<li>Goal entropy is that of the replayed goals, in nats, at the last step that all of a task's runs measured. Compare it only within a task.</li>
</ul>"#;

/// A self-contained HTML page that compares `runs`, grouped by task and variant: curves of the
/// interquartile mean with bootstrap intervals, and the tables of
/// [`comparison_summary`](crate::comparison_summary).
pub fn comparison_page(runs: &[Run], success_threshold: f64) -> String {
    let (tasks, variants) = (Group::by_task(runs), Group::by_variant(runs));
    let charts = Charts { variants: &variants, threshold: Some(success_threshold) };
    let mut sections = ranking_section(&ranking(&tasks, success_threshold));
    sections.extend(tasks.iter().map(|task| task_section(task, &charts, success_threshold)));

    // A cleared box in a legend hides that variant in its section, with no script.
    let hide = |colour| {
        let class = colour_class(colour);
        format!("section:has(.{class} input:not(:checked)) g.{class}{{display:none}}")
    };
    let rules: String = (0..variants.len()).map(hide).collect();

    let counts = [(runs.len(), "run"), (tasks.len(), "task"), (variants.len(), "variant")]
        .map(|(count, noun)| format!("{count} {noun}{}", if count == 1 { "" } else { "s" }));
    document(
        "Comparison",
        &counts.join(" · "),
        &format!("<style>{rules}</style>{sections}{METHOD}"),
    )
}

fn ranking_section(ranking: &[Rank]) -> String {
    if ranking.is_empty() {
        return String::new();
    }
    let (table, key) = (html_table(&Rank::table(ranking)), note(Rank::KEY));
    format!("<h2>Ranking</h2>\n<div class=\"card\">{table}{key}</div>\n")
}

fn task_section(task: &Group, charts: &Charts, threshold: f64) -> String {
    let entropy = charts.chart(task, "Entropy of replayed goals (nats)", Scale::Linear, |row| {
        row.replayed_goal_entropy
    });
    let score = charts.score_chart(task);
    let checkbox = |line: &Line| {
        let (class, name) = (colour_class(line.colour), escape(&line.name));
        format!(
            r#"<label class="{class}"><input type="checkbox" checked><span>{name}</span></label>"#
        )
    };
    let legend: String = score.lines.iter().map(checkbox).collect();
    let cards: String = [score, entropy]
        .iter()
        .filter(|chart| !chart.lines.is_empty())
        .map(|chart| card(&chart.title, "", &chart.svg(WIDE)))
        .collect();

    let summary = TaskSummary::of(task, threshold);
    let variants = html_table(&summary.variant_table(threshold));
    let runs = html_table(&summary.run_table(threshold));
    let (name, key) = (escape(task.name), note(Summary::KEY));
    format!(
        r#"<h2>{name}</h2>
<section class="stack">
<div class="legend">{legend}</div>
<div class="cards wide">{cards}</div>
<div class="card">{variants}{key}</div>
<details class="card"><summary>Every run</summary>{runs}</details>
</section>
"#
    )
}

fn html_table(table: &TextTable) -> String {
    let row = |(index, cells): (usize, &Vec<String>)| {
        let tag = if index == 0 { "th" } else { "td" };
        let cells: String =
            cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", escape(cell))).collect();
        format!("<tr>{cells}</tr>\n")
    };
    let rows: String = table.0.iter().enumerate().map(row).collect();
    format!(r#"<div class="scroll"><table>{rows}</table></div>"#)
}

/// Makes charts in which a variant has the same colour on every task.
pub(super) struct Charts<'a> {
    /// The variants of all tasks.
    pub variants: &'a [Group<'a>],
    /// The success rate to mark.
    pub threshold: Option<f64>,
}

impl Charts<'_> {
    pub fn score_chart(&self, task: &Group) -> LineChart {
        let score = Score::of(&task.runs);
        let (title, scale) = match score {
            Score::SuccessRate => ("Success rate", Scale::Rate),
            Score::MeanReturn => ("Return", Scale::Linear),
        };
        self.chart(task, title, scale, score.metric())
    }

    fn chart(&self, task: &Group, title: &str, scale: Scale, metric: Metric) -> LineChart {
        let line = |variant: &Group| {
            let Curve { points, complete_until } = Curve::of(&variant.runs, metric)?;
            let band = points
                .iter()
                .filter_map(|(steps, value)| value.interval.map(|[low, high]| [*steps, low, high]));
            Some(Line {
                name: variant.name.into(),
                colour: self.variants.iter().position(|known| known.name == variant.name)?,
                points: points.iter().map(|(steps, value)| [*steps, value.iqm]).collect(),
                band: band.collect(),
                dashed_after: Some(complete_until),
            })
        };
        LineChart {
            title: title.into(),
            scale,
            lines: Group::by_variant(task.runs.iter().copied()).iter().filter_map(line).collect(),
            threshold: self.threshold.filter(|_| scale == Scale::Rate),
        }
    }
}
