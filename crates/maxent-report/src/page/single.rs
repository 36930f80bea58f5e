//! The page of one run.

use std::collections::BTreeSet;

use super::{WIDE, card, document, note};
use crate::draw::{
    GoalScatter, Line, LineChart, Scale, colour_class, episode_svg, exploration_svgs,
};
use crate::format::{duration, escape, number, percent};
use crate::run::{Metric, Run, RunRecord};
use crate::{EVAL_INFO, GoalPoint, Row, TRAIN_INFO};

/// The size of a chart that has a third of a page's width.
const NARROW: [f64; 2] = [330.0, 200.0];
const GOALS: [f64; 2] = [500.0, 370.0];
const EXPLORATION: [f64; 2] = [330.0, 300.0];
const MAX_EPISODES: usize = 4;

/// A chart's title and scale, and its lines with their names.
type Panel = (&'static str, Scale, &'static [(&'static str, Metric)]);

const LEARNING: [Panel; 2] = [
    (
        "Success rate",
        Scale::Rate,
        &[
            ("evaluation", |row| row.success_rate),
            ("training", |row| row.train_success_rate),
            ("evaluation, any step", |row| row.any_success_rate),
        ],
    ),
    (
        "Return",
        Scale::Linear,
        &[("evaluation", |row| row.mean_return), ("training", |row| row.train_return)],
    ),
];

const LENGTH: Panel = (
    "Episode length",
    Scale::Linear,
    &[("evaluation", |row| row.mean_length), ("training", |row| row.train_length)],
);

const LEARNER: [Panel; 8] = [
    ("Temperature", Scale::Magnitude, &[("", |row| row.temperature)]),
    ("Policy entropy (nats)", Scale::Linear, &[("", |row| row.entropy)]),
    ("Entropy of replayed goals (nats)", Scale::Linear, &[("", |row| row.replayed_goal_entropy)]),
    ("Power of MEP's ranks", Scale::Linear, &[("", |row| row.rank_power)]),
    ("Episodes with a chosen goal", Scale::Linear, &[("", |row| row.pursuits)]),
    ("Critic loss", Scale::Magnitude, &[("", |row| row.critic_loss)]),
    ("Actor loss", Scale::Linear, &[("", |row| row.actor_loss)]),
    ("Mean Q", Scale::Linear, &[("", |row| row.mean_q)]),
];

/// A self-contained HTML page about one run: headline figures, learning curves, the policy in
/// motion, achieved goals, the learner's inner values and the settings. What a run did not measure
/// is left out.
pub fn run_page(run: &Run) -> String {
    let record = &run.record;
    let charts = |panels: &[Panel], size| -> String {
        panels
            .iter()
            .filter_map(|&(title, scale, metrics)| chart_card(run, title, scale, metrics, size))
            .collect()
    };
    let video =
        run.video.as_ref().map(|video| card("Video", "", &(video.html() + &note(&video.caption))));
    let behaviour: String =
        [video, policy_card(record), goals_card(run)].into_iter().flatten().collect();

    let mut body = headline(run);
    for (heading, layout, cards) in [
        ("Learning", "cards wide", charts(&LEARNING, WIDE)),
        ("Behaviour", "cards wide", behaviour),
        ("Exploration", "cards", exploration_cards(&record.goals)),
        ("Episodes", "cards", charts(&[LENGTH], NARROW) + &info_cards(run)),
        ("Inside the learner", "cards", charts(&LEARNER, NARROW)),
    ] {
        if !cards.is_empty() {
            body += &format!("<h2>{heading}</h2>\n<div class=\"{layout}\">\n{cards}</div>\n");
        }
    }
    if !record.settings.is_empty() {
        let settings = escape(record.settings.trim());
        body += &format!(r#"<h2>Settings</h2><pre class="card">{settings}</pre>"#);
    }

    let seed = format!("seed {}", record.seed);
    let state = if record.finished { "finished" } else { "unfinished" };
    let mut facts = vec![&*record.variant, &seed, &record.device, state];
    facts.retain(|fact| !fact.is_empty());
    document(&record.task, &facts.join(" · "), &body)
}

fn headline(run: &Run) -> String {
    let Some(last) = run.rows.last() else { return note("This run has no measurements yet.") };
    let steps = last.steps as f64;
    let figures: String = [
        ("Success at the last step", run.last(|row| row.success_rate).map(percent)),
        ("Success at any step", run.last(|row| row.any_success_rate).map(percent)),
        ("Return", run.last(|row| row.mean_return).map(number)),
        ("Steps", Some(number(steps))),
        ("Updates", Some(number(last.updates as f64))),
        ("Time", Some(duration(last.seconds))),
        ("Steps a second", Some(number(steps / last.seconds))),
    ]
    .into_iter()
    .filter_map(|(name, value)| {
        Some(format!(r#"<div class="card"><dt>{name}</dt><dd>{}</dd></div>"#, value?))
    })
    .collect();
    format!("<dl class=\"figures\">{figures}</dl>\n")
}

fn info_cards(run: &Run) -> String {
    let columns = run.rows.iter().flat_map(|row| row.info.keys());
    let names: BTreeSet<_> = columns.filter_map(|column| Some(column.split_once('.')?.1)).collect();
    let card = |name: &str| {
        let metrics =
            [("evaluation", EVAL_INFO), ("training", TRAIN_INFO)].map(|(label, start)| {
                let column = format!("{start}{name}");
                (label, move |row: &Row| row.info.get(&column).copied())
            });
        chart_card(run, name, Scale::Linear, &metrics, NARROW)
    };
    names.into_iter().filter_map(card).collect()
}

fn chart_card(
    run: &Run,
    title: &str,
    scale: Scale,
    metrics: &[(&str, impl Fn(&Row) -> Option<f64>)],
    size: [f64; 2],
) -> Option<String> {
    let (mut lines, mut legend, mut not_finite) = (Vec::new(), String::new(), 0);
    for (colour, &(name, ref metric)) in metrics.iter().enumerate() {
        let points = run.points(metric);
        not_finite += run.rows.iter().filter_map(metric).count() - points.len();
        if points.is_empty() {
            continue;
        }
        if !name.is_empty() {
            legend += &legend_entry(&colour_class(colour), name);
        }
        // The first metric matters most, so it is drawn last.
        lines.insert(0, Line { name: name.into(), colour, points, ..Line::default() });
    }
    let mut body = String::new();
    if !lines.is_empty() {
        body += &LineChart { title: title.into(), scale, lines, threshold: None }.svg(size);
    }
    if not_finite > 0 {
        body += &note(&format!("Values that are not finite, and not drawn: {not_finite}."));
    }
    (!body.is_empty()).then(|| card(&escape(title), &legend, &body))
}

fn legend_entry(class: &str, name: &str) -> String {
    format!(r#"<span><i class="{class}"></i>{name}</span>"#)
}

fn policy_card(record: &RunRecord) -> Option<String> {
    let episodes = record.animation.iter().filter_map(|frames| episode_svg(frames));
    let scenes: String = episodes.take(MAX_EPISODES).collect();
    let mut legend: String = ["agent", "object", "goal"]
        .into_iter()
        .filter(|class| scenes.contains(&format!("class=\"{class}\"")))
        .map(|class| legend_entry(class, class))
        .collect();
    legend += r#"<label><input class="pause" type="checkbox">pause</label>"#;
    let body = format!(r#"<div class="scenes">{scenes}</div>"#);
    (!scenes.is_empty()).then(|| card("The policy", &legend, &body))
}

fn goals_card(run: &Run) -> Option<String> {
    let GoalScatter { svg, mut caption, key } = GoalScatter::new(&run.record.goals, GOALS)?;
    if let Some(refits) = run.last(|row| row.density_refits).filter(|&refits| refits > 0.0) {
        let failed = run.last(|row| row.failed_density_refits).unwrap_or(0.0);
        caption += &format!(" Density fits: {refits}. Failed fits: {failed}.");
    }
    Some(card("Achieved goals", "", &(svg + &key + &note(&caption))))
}

fn exploration_cards(goals: &[GoalPoint]) -> String {
    let legend = [("scenery", "earlier"), ("agent", "ended at"), ("object", "pursued")];
    let legend: String =
        legend.into_iter().map(|(class, name)| legend_entry(class, name)).collect();
    let pictures = exploration_svgs(goals, EXPLORATION);
    pictures.iter().map(|(title, svg)| card(title, &legend, svg)).collect()
}
