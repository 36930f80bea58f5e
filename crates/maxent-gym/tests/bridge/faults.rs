use std::{fs, os::unix::fs::PermissionsExt, path::Path, time::Duration};

use maxent_core::{Action, Env, EnvError, GoalRule};
use maxent_gym::{GymConfig, GymEnv};

use crate::{assert_fails, query, spawn, started, user_id};

fn spawn_with(python: &Path) -> Result<GymEnv, EnvError> {
    GymEnv::spawn("CartPole-v1", &GymConfig { python: python.into(), ..GymConfig::default() })
}

/// Runs the real interpreter from a script that prints first, and passes `flags`.
fn spawn_wrapped(flags: &str) -> Result<GymEnv, EnvError> {
    let folder = tempfile::tempdir().unwrap();
    let (script, real) = (folder.path().join("python"), GymConfig::default().python);
    fs::write(&script, format!("#!/bin/sh\necho hello\n'{}' {flags} \"$@\"\n", real.display()))
        .unwrap();
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    // A process that another test was starting meanwhile holds the script open for a moment.
    while std::process::Command::new(&script).arg("-V").output().is_err() {}
    spawn_with(&script)
}

#[test]
fn a_missing_interpreter_is_named() {
    assert_fails(spawn_with("/no/such/python".as_ref()), &["`/no/such/python`", "MAXENT_PYTHON"]);
}

#[test]
fn a_program_that_is_not_python_gives_its_exit_status() {
    assert_fails(spawn_with("false".as_ref()), &["failed to start", "exit status: 1"]);
}

#[test]
fn a_timeout_of_zero_is_refused() {
    let config = GymConfig { step_timeout: Duration::ZERO, ..GymConfig::default() };
    assert_fails(GymEnv::spawn("CartPole-v1", &config), &["`step_timeout` is 0"]);
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn the_interpreter_may_be_a_script_that_prints() {
    assert_eq!(spawn_wrapped("").unwrap().reset(0).unwrap().state.len(), 4);
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn a_python_without_gymnasium_is_told_what_to_install() {
    assert_fails(spawn_wrapped("-I -S"), &["No module named", "pip install gymnasium"]);
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn unknown_ids_and_modules_are_named() {
    let config = GymConfig::default();
    assert_fails(GymEnv::spawn("FetchPsh-v4", &config), &["`FetchPsh-v4`", "`FetchPush`"]);
    assert_fails(GymEnv::spawn("absent:Task-v0", &config), &["No module named 'absent'"]);
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn an_exception_gives_its_traceback_and_leaves_the_worker_running() {
    let mut env = started("Raises");
    let words = ["failed to step: ZeroDivisionError", "user_tasks.py", "1 / int(action)"];
    assert_fails(env.step(Action::Discrete(0)), &words);
    assert_eq!(env.step(Action::Discrete(1)).unwrap().reward, 1.0);
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn results_of_the_wrong_form_are_explained() {
    assert_fails(spawn(&user_id("WrongSize")).reset(0), &["shape (1,), but its space has (3,)"]);
    assert_fails(spawn(&user_id("OldStyle")).reset(0), &["reset must return (observation, info)"]);
    assert_fails(
        spawn(&user_id("NoOptions")).reset(0),
        &["reset(self, *, seed=None, options=None)"],
    );
    assert_fails(started("OldStep").step(Action::Discrete(0)), &["older `done` is now"]);
    assert_eq!(started("NoInfo").step(Action::Discrete(0)).unwrap().reward, 1.0);
    assert_fails(started("NoInfo").step(Action::Discrete(1)), &["must be a dict"]);
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn a_death_is_reported_by_every_later_call() {
    let mut env = started("Dies");
    assert_fails(env.step(Action::Discrete(1)), &["worker died", "SIGKILL"]);
    assert_fails(env.reset(0), &["worker died"]);
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn a_start_that_hangs_times_out() {
    let config = GymConfig { start_timeout: Duration::from_secs(1), ..GymConfig::default() };
    let words = ["failed to start", "no answer in 1s"];
    assert_fails(GymEnv::spawn(&user_id("NeverStarts"), &config), &words);
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn announced_calls_happen_once_in_any_order_of_use() {
    let (right, up) = (Action::Continuous(&[1.0, 0.0]), Action::Continuous(&[0.0, 1.0]));
    let mut env = started("Single");
    let first = env.step(right).unwrap();
    env.announce_step(right).unwrap();
    assert_eq!(env.judge(query(&first, &[1.0, 0.0])).unwrap().reward, 0.0);
    assert_fails(env.step(up), &["another step was announced first"]);
    assert_eq!(env.step(right).unwrap().observation.state, [2.0, 0.0]);

    env.announce_step(up).unwrap();
    env.announce_reset(5).unwrap();
    assert_fails(env.step(up), &["another reset was announced first"]);
    assert_eq!(env.reset(5).unwrap().state, [0.0, 0.0]);
    assert_eq!(env.step(right).unwrap(), first);
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn an_old_python_is_told_which_is_needed() {
    let as_if_old = "-c 'import sys; sys.version_info = (3, 9, 18); exec(sys.argv[2])'";
    assert_fails(spawn_wrapped(as_if_old), &["is Python 3.9", "Python 3.10 or later"]);
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn a_worker_has_a_short_line_in_the_process_list() {
    let mut env = spawn(&user_id("Hangs"));
    let process = env.reset(0).unwrap().state[0];
    let line = fs::read_to_string(format!("/proc/{process}/cmdline")).unwrap();
    assert!(line.len() < 300 && line.contains("Hangs-v0"), "{line}");
}
