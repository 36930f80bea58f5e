//! Workers end when we do, and not before.

use std::{
    io::{BufRead, BufReader, Read},
    os::unix::process::CommandExt,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use maxent_core::{Action, Env};
use maxent_gym::{GymConfig, GymEnv};

use crate::{assert_fails, spawn, started, user_id};

const HANG: Action = Action::Discrete(1);

/// The ids of the worker of a `Hangs` task and of the process that it started.
fn processes(env: &mut GymEnv) -> Vec<String> {
    env.reset(0).unwrap().state.iter().map(f32::to_string).collect()
}

fn assert_all_end(processes: &[String]) {
    let any_runs = || {
        let ps = Command::new("ps").args(["-o", "stat=", "-p", &processes.join(",")]).output();
        ps.unwrap().stdout.lines().any(|state| !state.unwrap().trim().starts_with('Z'))
    };
    for _ in 0..1000 {
        if !any_runs() {
            return;
        }
        thread::sleep(Duration::from_millis(20));
    }
    panic!("some of {processes:?} still run");
}

fn signal(name: &str, target: &str) {
    let script = format!("kill -s {name} -- {target}");
    assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
}

/// The calling test in a process of its own; `None` in that process.
fn rerun() -> Option<Command> {
    std::env::var_os("IS_RERUN").is_none().then(|| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([thread::current().name().unwrap(), "--exact", "--ignored", "--nocapture"]);
        command.env("IS_RERUN", "1").process_group(0);
        command
    })
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn a_step_that_hangs_times_out_and_leaves_no_process() {
    let config = GymConfig { step_timeout: Duration::from_secs(2), ..GymConfig::default() };
    let mut env = GymEnv::spawn(&user_id("Hangs"), &config).unwrap();
    let processes = processes(&mut env);
    assert_fails(env.step(HANG), &["failed to step", "no answer in 2s"]);
    assert_all_end(&processes);
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn a_worker_outlasts_the_signals_that_stop_a_run_and_ends_when_dropped() {
    let mut env = started("Hangs");
    let processes = processes(&mut env);
    signal("INT", &processes[0]);
    signal("TERM", &processes[0]);
    env.step(Action::Discrete(0)).unwrap();
    drop(env);
    assert_all_end(&processes);
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn a_stuck_worker_ends_when_its_parent_is_killed() {
    let Some(mut command) = rerun() else {
        let mut env = started("Hangs");
        let processes = processes(&mut env);
        env.announce_step(HANG).unwrap();
        eprintln!("processes: {}", processes.join(" "));
        return assert_fails(env.step(HANG), &["no answer"]);
    };
    let mut parent = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(parent.stderr.take().unwrap()).lines().map(Result::unwrap);
    let line = lines.find(|line| line.starts_with("processes:")).unwrap();
    let processes: Vec<_> = line.split(' ').skip(1).map(String::from).collect();

    // The terminal sends Ctrl-C to the parent's group, so the worker must be in another.
    let mut group = String::new();
    let ps = Command::new("ps").args(["-o", "pgid=", "-p", &processes[0]]).output().unwrap();
    ps.stdout.as_slice().read_to_string(&mut group).unwrap();
    assert_ne!(group.trim().parse::<u32>().unwrap(), parent.id());

    signal("KILL", &parent.id().to_string());
    parent.wait().unwrap();
    assert_all_end(&processes);
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn time_in_which_the_parent_is_suspended_does_not_count_against_a_worker() {
    let Some(mut command) = rerun() else {
        let config = GymConfig { step_timeout: Duration::from_secs(2), ..GymConfig::default() };
        let mut env = GymEnv::spawn(&user_id("Hangs"), &config).unwrap();
        let (worker, parent) = (processes(&mut env).remove(0), std::process::id());
        signal("STOP", &worker);
        let script = format!(
            "sleep 0.2; kill -STOP {parent}; sleep 2.2; kill -CONT {parent}; sleep 0.2; kill -CONT {worker}"
        );
        let mut shell = Command::new("sh").args(["-c", &script]).spawn().unwrap();
        env.step(Action::Discrete(0)).unwrap();
        return assert!(shell.wait().unwrap().success());
    };
    assert!(command.output().unwrap().status.success());
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn what_a_task_prints_goes_to_stderr() {
    let Some(mut command) = rerun() else { return drop(started("Noisy")) };
    let output = command.output().unwrap();
    assert!(output.status.success());
    assert!(!String::from_utf8_lossy(&output.stdout).contains("noise"));
    // Two lines each from our reset, and from the reset and the step that look for a mask.
    assert_eq!(String::from_utf8_lossy(&output.stderr).matches("noise").count(), 6);
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn a_dropped_task_is_closed() {
    let Some(mut command) = rerun() else { return drop(started("Closes")) };
    let folder = tempfile::tempdir().unwrap();
    let mark = folder.path().join("closed");
    assert!(command.env("CLOSED_MARK", &mark).output().unwrap().status.success());
    assert!(mark.exists());
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn workers_have_one_thread_unless_the_user_says_otherwise() {
    let Some(mut command) = rerun() else {
        return println!("threads: {:?}", spawn(&user_id("Threads")).reset(0).unwrap().state);
    };
    let printed = |command: &mut Command| String::from_utf8(command.output().unwrap().stdout);
    assert!(printed(command.env_remove("OMP_NUM_THREADS")).unwrap().contains("threads: [1.0]"));
    assert!(printed(command.env("OMP_NUM_THREADS", "3")).unwrap().contains("threads: [3.0]"));
}
