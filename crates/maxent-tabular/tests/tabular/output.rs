//! JSON, tables and pictures of a solution.

use maxent_core::Rng;
use maxent_tabular::*;
use serde_json::{Value, json};

use crate::{assert_refused, certain};

fn to_json(solution: &Solution) -> Value {
    let mut bytes = Vec::new();
    solution.write_json(&mut bytes).unwrap();
    serde_json::from_slice(&bytes).unwrap()
}

#[test]
fn json_nests_by_state_and_action_after_any_time_axis() {
    let mdp = certain(&[&[(Some(0), 1.0), (None, 1.25)]]);
    let config = SolveConfig::new(0.0, 0.5);
    let endless = to_json(&solve(&mdp, &config).unwrap());
    assert_eq!((&endless["q"], &endless["v"]), (&json!([[2.0, 1.25]]), &json!([2.0])));
    assert_eq!((&endless["objective"], &endless["return"]), (&json!(2.0), &json!(2.0)));

    let limited = to_json(&solve(&mdp, &SolveConfig { horizon: Some(1), ..config }).unwrap());
    assert_eq!(limited["q"], json!([[[1.625, 1.25]], [[1.0, 1.25]]]));
    assert_eq!(limited["v"], json!([[1.625], [1.25]]));
    assert_eq!(limited["policy"], json!([[[1.0, 0.0]], [[0.0, 1.0]]]));

    let single = to_json(&solve(&mdp, &SolveConfig { horizon: Some(0), ..config }).unwrap());
    assert_eq!(single["v"], json!([[1.25]]));
}

#[test]
fn a_full_disk_is_reported() {
    let mdp = builtin("frozen-lake").unwrap();
    let solution = solve(&mdp, &SolveConfig::new(0.1, 0.9)).unwrap();
    assert!(solution.write_json(&mut [0; 100][..]).is_err());
}

#[test]
fn the_table_labels_actions_by_where_they_lead() {
    for (name, header, line) in [
        ("frozen-lake", "q(0←) q(1↓) q(2→) q(3↑)", "\n ■ → ↓ ■\n"),
        ("cliff-walk", "q(0↑) q(1→) q(2↓) q(3←)", "\nobjective    -12.247898\n"),
    ] {
        let mdp = builtin(name).unwrap();
        let text = solve(&mdp, &SolveConfig::new(0.0, 0.99)).unwrap().to_string();
        let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(words.contains(header) && text.contains(line), "{text}");
    }
}

#[test]
fn the_table_of_a_large_mdp_is_short_and_narrow() {
    let mdp = Mdp::random(3000, 20, 2, &mut Rng::new(0)).unwrap();
    let text = solve(&mdp, &SolveConfig::new(0.1, 0.5)).unwrap().to_string();
    assert!(text.contains("\n 2999 ") && text.contains("2980 states are left out"), "{text}");
    assert!(text.lines().count() < 32 && text.lines().all(|line| line.len() < 80), "{text}");
}

#[test]
fn the_table_keeps_the_digits_of_tiny_and_huge_values() {
    for (reward, shown) in
        [(1.5e-20, "1.50000e-20"), (-2.5e30, "-2.50000e30"), (0.015, "0.0150000")]
    {
        let mdp = certain(&[&[(None, reward)]]);
        let text = solve(&mdp, &SolveConfig::new(0.0, 0.5)).unwrap().to_string();
        assert!(text.lines().last().unwrap().contains(shown), "{text}");
    }
}

#[test]
fn the_picture_shows_each_cells_value_and_heading() {
    let mdp = builtin("cliff-walk").unwrap();
    let svg = solve(&mdp, &SolveConfig::new(0.0, 1.0)).unwrap().svg().unwrap();
    let cell = |state| svg.lines().find(|line| line.contains(&format!("state {state}:"))).unwrap();
    assert!(cell(36).contains("rotate(270)") && cell(36).contains(">-13.00<"));
    assert_eq!((cell(36).matches("<path").count(), cell(0).matches("<path").count()), (1, 2));
    assert!(cell(47).contains(">terminal<") && !cell(40).contains("<path"));

    let mdp = certain(&[&[(None, 1.0)]]);
    assert_refused(solve(&mdp, &SolveConfig::new(0.0, 0.5)).unwrap().svg(), "only a grid");
}
