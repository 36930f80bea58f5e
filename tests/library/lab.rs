//! A program gets run directories, reports and studies for its own tasks and parts.

use std::fs;

use maxent::{Lab, Request, report::read_rows, run::text::describe};

use crate::{own_agent::example::Td3, own_parts::Mixed, support::*};

fn small(task: &str, steps: u64) -> Request {
    let tiny = "hidden = [16]\nbatch = 8\nwarmup_steps = 20\neval = { every = 50, episodes = 2 }";
    Request::task(task).table(tiny.parse().unwrap()).set("steps", steps)
}

#[test]
fn an_own_network_and_agent_are_resumed_and_evaluated() {
    let lab = Lab::default().parts(|parts| parts.policy(Mixed::new).agent(Td3::new));
    let (dir, request) =
        (tempfile::tempdir().unwrap(), |steps| small("multi-goal", steps).set("algo", "ddpg"));
    let [whole, halved] = ["whole", "halved"].map(|name| dir.path().join(name));
    let outcome = lab.train(&whole, &request(200)).unwrap();
    lab.train(&halved, &request(100)).unwrap();
    assert_eq!(lab.train(&halved, &request(200)).unwrap().evaluation, outcome.evaluation);

    assert_eq!(
        Some(lab.evaluate(&whole, &Request::default()).unwrap().evaluation),
        outcome.evaluation
    );
    let best = lab.evaluate(outcome.best(), &Request::default()).unwrap().evaluation;
    assert!(read_rows(&whole).unwrap().iter().any(|row| row.mean_return == Some(best.mean_return)));
    assert_names(lab.train(&whole, &request(200).set("batch", 9)), "`batch` from 8 to 9");
}

#[test]
fn an_own_task_takes_arguments_and_its_numbers_reach_the_report() {
    #[derive(serde::Deserialize)]
    struct Arguments {
        counts: Vec<usize>,
    }
    let lab = Lab::default().task_with("locks", |Arguments { counts }| Locks::new(&counts));
    let (dir, request) =
        (tempfile::tempdir().unwrap(), small("locks", 100).set("env.kwargs.counts", "3, 2"));
    lab.train(&dir, &request).unwrap();
    fs::remove_file(dir.path().join("config.toml")).unwrap();
    lab.resume(&dir, &Request::default().set("steps", 150)).unwrap().train().unwrap();

    let last = read_rows(&dir).unwrap().pop().unwrap();
    assert_eq!([last.train_length, last.mean_length], [Some(5.0); 2]);
    assert_eq!(
        Vec::from_iter(last.info),
        ["eval", "train"].map(|kind| (format!("{kind}_info.doors <b>"), 5.0))
    );
    let page = fs::read_to_string(dir.path().join("report.html")).unwrap();
    assert!(page.contains("doors &#60;b&#62;") && !page.contains("doors <b>"));

    for (key, value, cause) in [
        ("env.kwargs.size", "2", "no argument `size`"),
        ("env.kwargs.counts", "many", "`env.kwargs` do not suit the task"),
        ("env.wrappers", "ClipAction", "are for Gymnasium tasks"),
    ] {
        assert_names(
            lab.settings(&request.clone().set(key, value)).map_err(|error| describe(&error)),
            cause,
        );
    }
}
