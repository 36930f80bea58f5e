use crate::{Desk, TINY, text};

#[test]
fn train_learns_pendulum_and_leaves_a_run_that_the_other_commands_use() {
    let desk = Desk::new();
    let result = desk.json(
        "train pendulum --steps 10000 --hidden 64,64 --batch 100 --lr 1e-3 --updates-per-step 1",
    );
    assert_eq!((&result["steps"], &result["updates"]), (&10_000.into(), &9900.into()));
    assert!(result["mean_return"].as_f64().unwrap() > -200.0, "{result}");
    assert!(result["seconds"].as_f64().unwrap() > 0.0 && result.get("success_rate").is_none());

    assert_eq!(desk.json("eval runs/pendulum")["mean_return"], result["mean_return"]);
    assert_ne!(desk.json("eval runs/pendulum --seed 7")["mean_return"], result["mean_return"]);
    assert_eq!(
        desk.json("eval runs/pendulum/policy.safetensors")["mean_return"],
        result["mean_return"]
    );
    desk.run("export runs/pendulum --onnx policy.onnx");
    assert!(text(&desk.read("policy.onnx")).contains("observation"));
    assert!(text(&desk.read("runs/pendulum/report.html")).contains("pendulum"));
}

#[test]
fn a_run_resumed_in_a_new_process_on_more_threads_equals_a_whole_one() {
    let desk = Desk::new();
    desk.run(&format!("train push {TINY} --steps 900 --out whole"));
    desk.run(&format!("train push {TINY} --steps 437 --out pieces --threads 1"));
    assert_eq!(desk.json("resume pieces --steps 900")["steps"], 900);
    desk.assert_same_run("whole", "pieces");
    assert_eq!(desk.json("resume pieces")["steps"], 900);
    desk.assert_refused("resume pieces --steps 100", "already taken 900");
}

#[test]
fn a_runs_config_repeats_the_run() {
    let desk = Desk::new();
    desk.run(&format!(
        "train bit-flip-5 {TINY} --algo soft-q --her final --seed 3 --steps 300 --out first"
    ));
    desk.run("train --config first/config.toml --out second");
    desk.assert_same_run("first", "second");
}

#[test]
fn later_sources_of_settings_win() {
    let desk = Desk::new();
    desk.write("mine.toml", "\u{feff}batch = 11\r\nlr = 0.5\r\ngamma = 0.5\r\n");
    let printed = text(
        &desk.run("preset push --config mine.toml --lr 0.25 --gamma 0.1 --set gamma=0.75").stdout,
    );
    for line in ["task = \"push\"", "batch = 11", "lr = 0.25", "gamma = 0.75"] {
        assert!(printed.lines().any(|printed| printed == line), "{line} in {printed}");
    }
}

#[test]
fn textbook_sac_has_the_defaults_of_stable_baselines3() {
    let desk = Desk::new();
    let printed = text(&desk.run("preset pendulum --textbook --batch 64").stdout);
    let lines = "warmup_steps = 100;hidden = [256, 256];lr = 0.0003;tau = 0.005;normalize = false;\
        value_units = \"task\";initial = 1.0;target_entropy = -1.0;batch = 64";
    for line in lines.split(';') {
        assert!(printed.lines().any(|printed| printed == line), "{line} in {printed}");
    }
    desk.assert_refused("preset push --textbook --paper", "exclude each other");
}

#[test]
fn defaults_follow_the_time_limit_that_is_set() {
    let printed = text(&Desk::new().run("preset push --set time_limit=125").stdout);
    assert!(printed.contains("\ngamma = 0.98\n"), "{printed}");
}

#[test]
fn a_run_that_cannot_learn_says_so_first_and_runs() {
    let notes = Desk::new().notes("train push --steps 500");
    assert!(notes.lines().nth(1).unwrap().contains("nothing will be learned"), "{notes}");
}

#[test]
fn progress_counts_time_from_the_start_of_the_run() {
    let desk = Desk::new();
    desk.run(&format!("train pendulum {TINY} --steps 100 --out run"));
    desk.write("run/metrics.csv", "steps,updates,episodes,seconds\n100.0,50.0,0.0,7000\n");
    let notes = desk.notes("resume run --steps 200");
    assert!(notes.contains("200 steps  70"), "{notes}");
}

#[test]
fn until_success_stops_at_the_first_evaluation_that_reaches_it() {
    let desk = Desk::new();
    let result = desk.json("train point-maze --until-success 0.9");
    let steps = result["steps"].as_u64().unwrap();
    assert!(result["success_rate"].as_f64().unwrap() >= 0.9 && steps < 15_000, "{result}");
    assert_eq!(desk.json("resume runs/point-maze")["steps"], steps);
    let further = steps + 2500;
    assert_eq!(desk.json(&format!("resume runs/point-maze --steps {further}"))["steps"], further);
}

#[test]
fn until_return_stops_likewise_and_can_be_moved() {
    let desk = Desk::new();
    let result = desk.json("train pendulum --until-return -400 --set eval.every=500");
    let steps = result["steps"].as_u64().unwrap();
    assert!(result["mean_return"].as_f64().unwrap() >= -400.0 && steps < 8000, "{result}");
    assert_eq!(desk.json("resume runs/pendulum")["steps"], steps);
    let moved = desk.json("resume runs/pendulum --set until_return=-1000");
    assert_eq!(moved["steps"], steps + 500);
}

#[test]
fn a_comparison_does_not_pool_runs_with_other_settings() {
    let desk = Desk::new();
    for extra in ["--seed 0", "--seed 1", "--lr 0.01"] {
        desk.run(&format!("train push {TINY} --steps 100 {extra}"));
    }
    let table = text(&desk.run("report runs").stdout);
    assert!(
        table.contains("lr=0.003") && table.contains("lr=0.01") && !table.contains("seed="),
        "{table}"
    );
}

#[test]
fn solve_reads_a_file_and_draws_a_grid() {
    let desk = Desk::new();
    desk.write("loop.json", r#"{"transitions": [[[1], [1]]], "rewards": [[0, 0]]}"#);
    let value = desk.json("solve loop.json --alpha 1 --gamma 0.9")["v"][0].as_f64().unwrap();
    assert!((value - 6.931472).abs() < 1e-6);
    assert_eq!(
        desk.json("solve loop.json --alpha 1 --gamma 1 --horizon 4")["policy"]
            .as_array()
            .unwrap()
            .len(),
        5
    );
    desk.assert_refused("solve loop.json --alpha 1 --gamma 1", "diverge");
    desk.assert_refused("solve loop.json --alpha -1 --gamma 0.5", "`alpha` is -1");
    desk.run("solve frozen-lake --alpha 0.01 --gamma 0.99 --svg lake.svg");
    assert!(desk.read("lake.svg").starts_with(b"<svg"));
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn gymnasium_tasks_are_checked_trained_and_solved() {
    let desk = Desk::new();
    desk.run("check gym:FetchReach-v4");
    assert!(
        desk.json("train gym:FetchReach-v4 --until-success 0.9")["success_rate"].as_f64().unwrap()
            >= 0.9
    );
    let value = |mdp: &str| {
        desk.json(&format!("solve {mdp} --alpha 0.1 --gamma 0.9"))["v"][0].as_f64().unwrap()
    };
    assert!((value("gym:FrozenLake-v1") - value("frozen-lake")).abs() < 1e-9);
}
