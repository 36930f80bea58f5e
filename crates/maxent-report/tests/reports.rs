//! Pages and comparisons, from ordinary runs and from odd ones.

use maxent_core::{Paint, Shape};
use maxent_report::{
    Estimate, GoalPoint, Reach, Row, Run, RunRecord, Score, comparison_page, comparison_summary,
    learning_curves_svg, run_page,
};
use serde::Deserialize;

/// A finished run that was evaluated every 1,000 steps and 10 seconds.
fn run(variant: &str, seed: u64, success_rates: &[f64]) -> Run {
    let row = |(&rate, count): (&f64, u64)| Row {
        steps: 1000 * count,
        seconds: 10.0 * count as f64,
        success_rate: Some(rate),
        mean_return: Some(rate - 50.0),
        temperature: Some(rate),
        ..Row::default()
    };
    let (task, variant) = ("push".into(), variant.into());
    Run {
        video: None,
        record: RunRecord { task, variant, seed, finished: true, ..RunRecord::default() },
        rows: success_rates.iter().zip(1..).map(row).collect(),
    }
}

fn documents(runs: &[Run]) -> [String; 3] {
    [run_page(&runs[0]), comparison_page(runs, 0.9), learning_curves_svg(runs)]
}

#[test]
fn estimates_agree_with_scipy() {
    #[derive(Deserialize)]
    struct Case {
        values: Vec<f64>,
        iqm: f64,
        narrower: [f64; 2],
        wider: [f64; 2],
    }
    let cases: Vec<Case> = serde_json::from_str(include_str!("fixtures/statistics.json")).unwrap();
    for Case { values, iqm, narrower, wider } in cases {
        let estimate = Estimate::of(&values).unwrap();
        let [low, high] = estimate.interval.unwrap();
        let ends = [wider[0], low, narrower[0], narrower[1], high, wider[1]];
        assert!((estimate.iqm - iqm).abs() < 1e-9, "{values:?}");
        assert!(ends.is_sorted_by(|left, right| *left <= right + 1e-9), "{ends:?}");
    }
    assert_eq!(Estimate::of(&[3.0]), Some(Estimate { iqm: 3.0, interval: None }));
    assert_eq!(Estimate::of(&[]), None);
}

#[test]
fn a_summary_counts_and_shows_runs_that_never_succeed() {
    let mut runs = vec![
        run("mep", 2, &[0.0, 0.5, 0.5, 0.5]),
        run("uniform", 0, &[0.0, 0.0, 0.0, 1.0]),
        run("mep", 0, &[0.0, 0.9f32.into()]),
        run("uniform", 1, &[0.0, 0.0, 0.0, 0.0]),
        run("mep", 1, &[0.0, 0.0, 1.0, 0.1]),
        run("uniform", 1, &[]),
    ];
    runs[5].record.finished = false;

    let summary = comparison_summary(&runs, 0.9);

    assert_eq!(summary.tasks[0].variants[0].steps_to_success, Some(Reach::At(3000.0)));
    let text = summary.to_string();
    let lines: Vec<String> =
        text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for line in [
        "| mep | 3 | 50% (10% to 90%) | 2 of 3 | 3k | 30 s |",
        "| uniform | 3 (1 unfinished, 1 not evaluated, 1 repeating a seed) | 50% (0% to 100%) \
         | 1 of 3 | ≥ 4k | ≥ 40 s |",
        "| mep | 0 | 2k | 90% | 2k | 20 s |",
        "| mep | 2 | 4k | 50% | never | never |",
        "| uniform | 1 | 0 (unfinished) | – | not yet | not yet |",
    ] {
        assert!(lines.iter().any(|found| found == line), "no {line} in\n{text}");
    }
    let json = serde_json::to_value(&summary).unwrap();
    assert_eq!(json["tasks"][0]["variants"][1]["steps_to_success"]["at_least"], 4000.0);
}

#[test]
fn a_task_without_success_is_judged_by_its_return() {
    let mut pendulum = run("sac", 0, &[0.0, 1.0]);
    pendulum.record.task = "pendulum".into();
    pendulum.rows.iter_mut().for_each(|row| row.success_rate = None);

    let summary = comparison_summary(&[run("sac", 0, &[1.0]), pendulum], 0.9);

    let [push, pendulum] = &summary.tasks[..] else { panic!("not two tasks: {summary:?}") };
    assert_eq!((push.score, pendulum.score), (Score::SuccessRate, Score::MeanReturn));
    assert_eq!(pendulum.variants[0].final_score.unwrap().iqm, -49.0);
    assert_eq!(pendulum.variants[0].steps_to_success, None);
}

#[test]
fn a_curve_is_dashed_only_once_a_run_has_ended() {
    let dashed = |other: &[f64]| {
        let svg = learning_curves_svg(&[run("a", 0, &[0.0, 0.5, 1.0]), run("a", 1, other)]);
        [svg.contains("class=\"line dashed\""), svg.contains("Dashed:")]
    };
    assert_eq!(dashed(&[0.0, 0.2, 0.3]), [false; 2]);
    assert_eq!(dashed(&[0.0, 1.0]), [true; 2]);
}

#[test]
fn a_users_text_stays_text() {
    let text = "<b title=\"x\">a|b</b>\n&amp;\u{1b}";
    let mut runs = [run(text, 0, &[0.5])];
    let record = &mut runs[0].record;
    (record.task, record.device, record.settings) = (text.into(), text.into(), text.into());

    for document in documents(&runs) {
        assert!(document.contains("&#60;b title=&#34;x&#34;&#62;a|b"));
        assert!(!["<b ", "&amp;", "\u{1b}"].iter().any(|raw| document.contains(raw)));
    }
    let summary = comparison_summary(&runs, 0.9);
    assert!(summary.to_markdown().contains(r#"| \<b title="x"\>a\|b\</b\> \&amp;  |"#));
    assert!(!summary.to_string().contains('\u{1b}'));
}

#[test]
fn odd_numbers_give_small_documents_with_finite_coordinates() {
    let long: Vec<f64> = (0..1_000_000).map(|index| f64::from(index % 7) / 7.0).collect();
    let odd: [&[f64]; 7] = [
        &[],
        &[0.5],
        &[0.0; 5],
        &[f64::NAN; 3],
        &[0.1, f64::INFINITY, f64::NEG_INFINITY, 0.2],
        &[f64::MAX, f64::MIN, 5e-324, f64::MAX],
        &long,
    ];
    for (values, dim) in odd.into_iter().zip([3, 1, 2, 2, 20, 2, 3]) {
        let mut runs = [run("a", 0, values), run("a", 1, &[0.0, 1.0])];
        for &value in values.iter().take(10_000) {
            let (record, x) = (&mut runs[0].record, value as f32);
            record.goals.push(GoalPoint {
                achieved_goal: vec![x; dim],
                priority: value,
                pursued_goal: vec![x; 2],
            });
            record.animation.resize(1, Vec::new());
            let ball = Shape::Circle { centre: [x, 0.5], radius: x, paint: Paint::Agent };
            record.animation[0].push(vec![ball]);
        }
        for document in documents(&runs) {
            let text = document.replace("infinite", "");
            assert!(!text.contains("NaN") && !text.contains("inf"), "{:?}", values.first());
            assert!(document.len() < 400_000);
        }
    }
    assert!(comparison_page(&[], 0.9).contains("0 runs"));
    assert!(learning_curves_svg(&[]).ends_with("</svg>\n"));
}

#[test]
fn a_page_says_what_it_could_not_draw_and_which_axes_it_chose() {
    let mut run = run("a", 0, &[0.1, f64::NAN]);
    let goal =
        |x, z| GoalPoint { achieved_goal: vec![x, 0.4, z], priority: 1.0, pursued_goal: vec![] };
    run.record.goals = vec![goal(0.1, 0.1), goal(0.9, 0.2), goal(0.2, 0.7)];

    let page = run_page(&run);

    assert!(page.contains("not drawn: 1.") && page.contains("goal[0] and goal[2]"));
    assert!(!page.contains("Critic loss") && !page.contains("The policy"));
    assert!(!page.contains("Exploration"));
    run.record.goals[2].pursued_goal = vec![0.9, 0.4, 0.7];
    assert_eq!(run_page(&run).matches(r#"class="dots object" d="M"#).count(), 1);
    assert!(!["<script", "http", "url("].iter().any(|outside| page.contains(outside)));
}

#[test]
fn goal_entropy_is_compared_at_equal_steps() {
    let mut runs = [run("short", 0, &[0.0, 1.0]), run("long", 0, &[0.0; 5])];
    for row in runs.iter_mut().flat_map(|run| &mut run.rows) {
        row.replayed_goal_entropy = Some(row.steps as f64);
    }
    let (task, steps) = (&comparison_summary(&runs, 0.9).tasks[0], runs[0].rows[1].steps);
    assert_eq!(task.entropy_steps, Some(steps));
    for variant in &task.variants {
        assert_eq!(variant.runs[0].replayed_goal_entropy, Some(steps as f64));
    }
}
