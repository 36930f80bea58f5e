//! Every state of a run's directory against every command, as `maxent-run`'s reference lays them out.

use std::{collections::BTreeMap, fs};

use crate::{Desk, text};

const STUDY: &str = "tasks = ['pendulum']
seeds = [0]
[[variants]]
name = 'v'
hidden = [8]
batch = 8
eval.every = 100
eval.episodes = 1
steps = 300";
const RUN: &str = "runs/study/pendulum/v/seed-0";
const CHECKPOINT: &str = "checkpoint.maxent";
const BEST: &str = "best.safetensors";
const POLICY: &str = "policy.safetensors";
const CONFIG: &str = "config.toml";
const METRICS: &str = "metrics.csv";
const RECORD: &str = "run.json";

type Files = BTreeMap<String, Vec<u8>>;

#[derive(Clone, Copy, Debug)]
enum Mishap {
    Missing(&'static str),
    Damaged(&'static str),
    /// As it was at step 200.
    Stale(&'static str),
    Edited(&'static str, &'static str),
}

use Mishap::*;

/// For `resume --steps 500`, a study of 500 steps, `eval`, `export` and `report`: nothing if the
/// command works, or else words of its refusal.
type Outcomes = [&'static str; 5];

const WORKS: Outcomes = [""; 5];
const LOST: &str = "checkpoint.maxent is missing";
const BEHIND: &str = "is from step 200";

const TABLE: &[(&[Mishap], Outcomes)] = &[
    (&[], WORKS),
    (&[Missing(CHECKPOINT)], [LOST, LOST, "", "", ""]),
    (&[Missing(CHECKPOINT), Missing(RECORD)], [LOST, LOST, "", "", "holds no run"]),
    (&[Missing(CHECKPOINT), Missing(POLICY)], [LOST, LOST, POLICY, POLICY, ""]),
    (&[Missing(CHECKPOINT), Missing(CONFIG)], [LOST, LOST, CONFIG, "", ""]),
    (&[Damaged(CHECKPOINT)], [CHECKPOINT, CHECKPOINT, "", "", ""]),
    (&[Stale(CHECKPOINT)], [BEHIND, BEHIND, "", "", ""]),
    (&[Stale(CHECKPOINT), Missing(RECORD)], [BEHIND, BEHIND, "", "", "holds no run"]),
    (&[Stale(CHECKPOINT), Missing(POLICY)], [BEHIND, BEHIND, "is missing", "is missing", ""]),
    (&[Missing(POLICY)], ["", "", "writes it again", "writes it again", ""]),
    (&[Damaged(POLICY)], ["move the policy away", "move the policy away", POLICY, POLICY, ""]),
    (&[Stale(POLICY)], WORKS),
    (&[Missing(BEST)], WORKS),
    (&[Damaged(BEST)], WORKS),
    (&[Missing(CONFIG)], WORKS),
    (&[Damaged(CONFIG)], ["or remove it", "or remove it", CONFIG, "", ""]),
    (&[Stale(CONFIG)], WORKS),
    (&[Edited("gamma = 0.99", "gamma = 0.9")], ["`gamma` from 0.99 to 0.9", "`gamma`", "", "", ""]),
    (
        &[Edited("\"pendulum", "\"push")],
        ["its `task`", "its `task`", "state has 10 numbers", "", ""],
    ),
    (&[Missing(METRICS)], ["", "", "", "", METRICS]),
    (&[Damaged(METRICS)], [METRICS, METRICS, "", "", METRICS]),
    (&[Stale(METRICS)], WORKS),
    (&[Missing(RECORD)], ["", "", "", "", "holds no run"]),
    (&[Damaged(RECORD)], ["", "", "", "", RECORD]),
    (&[Stale(RECORD)], WORKS),
    // Killed before the first save, between the files of one, and between two.
    (
        &[Missing(CHECKPOINT), Missing(POLICY), Missing(BEST), Missing(RECORD)],
        ["", "", POLICY, POLICY, "holds no run"],
    ),
    (&[Stale(POLICY), Stale(RECORD)], WORKS),
    (&[Stale(CHECKPOINT), Stale(POLICY), Stale(RECORD)], WORKS),
];

fn files(desk: &Desk) -> Files {
    let entries = fs::read_dir(desk.path(RUN)).unwrap().map(Result::unwrap);
    entries
        .map(|entry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap()))
        .collect()
}

fn studied_to(desk: &Desk, steps: u64) -> Files {
    desk.write("study.toml", &STUDY.replace("300", &steps.to_string()));
    desk.run("study study.toml");
    files(desk)
}

/// A desk with the files of a run after `mishaps`, and a study that asks for 500 steps.
fn desk_after(mishaps: &[Mishap], mut run: Files, earlier: &Files) -> Desk {
    for &mishap in mishaps {
        match mishap {
            Missing(name) => run.remove(name),
            Damaged(name) => run.insert(name.into(), [b"\"?", &run[name][..100]].concat()),
            Stale(name) => run.insert(name.into(), earlier[name].clone()),
            Edited(from, to) => {
                run.insert(CONFIG.into(), text(&run[CONFIG]).replace(from, to).into())
            }
        };
    }
    let desk = Desk::new();
    desk.write("study.toml", &STUDY.replace("300", "500"));
    fs::create_dir_all(desk.path(RUN)).unwrap();
    run.iter().for_each(|(name, bytes)| fs::write(desk.path(RUN).join(name), bytes).unwrap());
    desk
}

#[test]
fn each_command_works_or_is_refused_and_leaves_every_file() {
    let desk = Desk::new();
    let [mut earlier, later, whole] = [200, 300, 500].map(|steps| studied_to(&desk, steps));
    // As a save on the way leaves it.
    let record = text(&earlier[RECORD]).replace("\"finished\":true", "\"finished\":false");
    earlier.insert(RECORD.into(), record.into());

    let commands = [
        format!("resume {RUN} --steps 500"),
        "study study.toml".into(),
        format!("eval {RUN}"),
        format!("export {RUN} --onnx policy.onnx"),
        format!("report {RUN} --out page.html"),
        format!("train pendulum --steps 1 --out {RUN}"),
    ];
    for (mishaps, outcomes) in TABLE {
        for (command, &refusal) in commands.iter().zip(outcomes.iter().chain(&["another --out"])) {
            println!("{mishaps:?}: {command}");
            let desk = desk_after(mishaps, later.clone(), &earlier);
            let before = files(&desk);
            match refusal {
                "" => drop(desk.run(command)),
                cause => desk.assert_refused(command, cause),
            }
            let after = files(&desk);
            if refusal.is_empty() && commands[..2].contains(command) {
                assert!(
                    [CHECKPOINT, POLICY, BEST, CONFIG]
                        .iter()
                        .all(|&name| after[name] == whole[name])
                );
            } else {
                assert!(after == before);
            }
        }
    }
}

#[test]
fn an_edit_of_the_config_is_applied_or_refused_by_name() {
    let desk = Desk::new();
    studied_to(&desk, 300);
    let config = format!("{RUN}/{CONFIG}");
    desk.edit(&config, "steps = 300", "steps = 400");
    desk.edit(&config, "lr = 0.001", "lr = 0.002");
    let notes = desk.notes(&format!("resume {RUN}"));
    assert!(notes.contains("`lr` from 0.001 to 0.002") && notes.contains("400 steps"), "{notes}");
    assert_eq!(
        maxent::Checkpoint::open(desk.path(RUN).join(CHECKPOINT)).unwrap().config().lr,
        0.002
    );

    desk.assert_refused(&format!("resume {RUN} --set hidden=9"), "`hidden` from [8] to [9]");
    desk.edit(&config, "steps = 400", "steps = 100");
    desk.assert_refused(&format!("resume {RUN}"), "already taken 400");
}

#[test]
fn a_run_of_format_1_evaluates_exports_resumes_and_repeats() {
    let desk = Desk::new();
    let frozen = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/format-1/run");
    fs::create_dir(desk.path("run")).unwrap();
    for entry in fs::read_dir(frozen).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), desk.path("run").join(entry.file_name())).unwrap();
    }
    let last = maxent::report::read_rows(frozen).unwrap().pop().unwrap();
    let evaluated = desk.json("eval run")["mean_return"].as_f64().unwrap();
    assert!((evaluated - last.mean_return.unwrap()).abs() < 0.01);
    assert!(desk.notes("export run --onnx policy.onnx --named-inputs").contains("format 1"));
    assert!(!desk.notes("resume run --steps 600").contains("Changed `eval"));
    assert_eq!(maxent::report::read_rows(desk.path("run")).unwrap()[0], last);
    assert_eq!(desk.json(&format!("train --config {frozen}/config.toml"))["steps"], last.steps);
}
