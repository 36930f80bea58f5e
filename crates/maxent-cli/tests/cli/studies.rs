use std::fs;

use crate::{Desk, text};

const STUDY: &str = r#"
tasks = ["point-maze"]
seeds = [0, 1]

[settings]
steps = 200
warmup_steps = 50
hidden = [16]
batch = 8
eval.episodes = 2

[[variants]]
name = "Uniform <b>"
replay = "uniform"

[[variants]]
name = "DDPG + PER"
algo = "ddpg"
replay = "per"
"#;

fn desk_with(study: &str) -> Desk {
    let desk = Desk::new();
    desk.write("small.toml", study);
    desk
}

#[test]
fn shards_cover_the_study_once_and_its_runs_equal_single_ones() {
    let desk = desk_with(STUDY);
    for shard in 0..3 {
        assert!(
            !text(&desk.run(&format!("study small.toml --shard {shard}/3")).stderr)
                .contains("already")
        );
    }
    let output = desk.run("study small.toml");
    assert_eq!(text(&output.stderr).matches("already finished").count(), 4);
    assert!(text(&output.stdout).contains("DDPG + PER"));
    assert!(!text(&desk.read("runs/small/report.html")).contains("Uniform <b>"));

    let run = "runs/small/point-maze/DDPG-PER/seed-1";
    desk.run(&format!("train point-maze --config {run}/config.toml --out single"));
    desk.assert_same_run(run, "single");
}

#[test]
fn a_study_takes_up_killed_runs_and_a_larger_budget_but_no_other_change() {
    let desk = desk_with(STUDY);
    desk.run("study small.toml");
    let killed = "point-maze/Uniform-b/seed-0";
    for file in ["checkpoint.maxent", "policy.safetensors", "best.safetensors", "run.json"] {
        fs::remove_file(desk.path(&format!("runs/small/{killed}/{file}"))).unwrap();
    }
    desk.write("small.toml", &STUDY.replace("steps = 200", "steps = 300"));
    desk.run("study small.toml");
    desk.run("study small.toml --out fresh");
    for run in [killed, "point-maze/DDPG-PER/seed-0"] {
        desk.assert_same_run(&format!("runs/small/{run}"), &format!("fresh/{run}"));
    }
    assert!(text(&desk.read(&format!("runs/small/{killed}/run.json"))).contains("Uniform <b>"));
    desk.write("small.toml", &STUDY.replace("batch = 8", "batch = 9"));
    desk.assert_refused("study small.toml", "`batch` from 8 to 9");
}

#[test]
fn a_slip_in_the_file_shows_before_any_run_starts() {
    for (from, to, cause) in [
        ("algo =", "algorithm =", "did you mean `algo`?"),
        ("\"ddpg\"", "\"soft-q\"", "variant `DDPG + PER` on point-maze"),
        ("[0, 1]", "[0, 0]", "must differ"),
        ("DDPG + PER", "uniform b+", "`Uniform <b>` and `uniform b+`"),
        ("[0, 1]", "[]", "tasks × variants × seeds"),
        ("seeds =", "seed =", "unknown field `seed`"),
        ("[settings]", "grid.lr = 0.1\n[settings]", "must be a list"),
        ("[settings]", "grid.lr = [0.1, 7]\n[settings]", "variant `Uniform <b>, lr=7`"),
    ] {
        let desk = desk_with(&STUDY.replace(from, to));
        desk.assert_refused("study small.toml", cause);
        assert!(!desk.path("runs").exists());
    }
    desk_with(STUDY).assert_refused("study small.toml --shard 3/3", "from 0 to N − 1");
}

#[test]
fn solved_runs_stay_finished_when_the_budget_is_raised() {
    let study = STUDY.replace("steps = 200", "steps = 200\nuntil_success = 0\neval.every = 100");
    let desk = desk_with(&study);
    desk.run("study small.toml");
    let policy = "runs/small/point-maze/DDPG-PER/seed-0/policy.safetensors";
    let solved = desk.read(policy);
    desk.write("small.toml", &study.replace("steps = 200", "steps = 300"));
    for _ in 0..2 {
        assert_eq!(desk.notes("study small.toml").matches("already finished").count(), 4);
    }
    assert!(desk.read(policy) == solved);
}

#[test]
fn a_grid_crosses_its_lists_and_the_variants_are_ranked() {
    let grid = "[grid]\nhidden = [[8], [8, 8]]\ntemperature.target_entropy = [-1, 1]\n";
    let study = format!("{}{grid}", STUDY.split("[[variants]]").next().unwrap());
    let desk = desk_with(&format!("\u{feff}{}", study.replace('\n', " \r\n")));
    let table = text(&desk.run("study small.toml").stdout);
    let (_, ranking) = table.split_once("Ranking").unwrap();
    assert_eq!(ranking.matches("| hidden=[8").count(), 4, "{table}");
    assert_eq!(ranking.matches(" to ").count(), 8 + 1, "{table}");
    let config =
        "runs/small/point-maze/hidden-8-8-temperature-target-entropy-minus-1/seed-1/config.toml";
    let config = text(&desk.read(config));
    assert!(config.contains("hidden = [8, 8]") && config.contains("target_entropy = -1.0"));
}
