use std::{
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use maxent::{Checkpoint, Rng};

use crate::{Desk, TINY, text};

/// Ends its process even when a test fails.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn spawn(desk: &Desk, words: &str) -> Running {
    Running(desk.command(words).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
}

fn wait_for(desk: &Desk, name: &str) {
    let started = Instant::now();
    while !desk.path(name).exists() {
        assert!(started.elapsed() < Duration::from_secs(60), "{name} never came");
        thread::sleep(Duration::from_millis(1));
    }
}

/// Takes `run` a little further, and compares it with a run that was never stopped.
fn assert_goes_on_exactly(desk: &Desk) {
    let steps = Checkpoint::open(desk.path("run/checkpoint.maxent")).unwrap().steps() + 100;
    desk.run(&format!("resume run --steps {steps}"));
    desk.run(&format!("train push {TINY} --steps {steps} --out whole"));
    desk.assert_same_run("run", "whole");
    let rows = maxent_report::read_rows(desk.path("run")).unwrap();
    assert!(rows.is_sorted_by(|earlier, later| earlier.steps < later.steps));
}

#[test]
fn ctrl_c_and_sigterm_save_the_run_which_is_locked_until_then() {
    for (signal, code) in [("-INT", 130), ("-TERM", 143)] {
        let desk = Desk::new();
        let mut running = spawn(&desk, &format!("train push {TINY} --steps 1e9 --out run"));
        wait_for(&desk, "run/run.json");
        desk.assert_refused("resume run", "in use by another maxent process");
        Command::new("kill").args([signal, &running.0.id().to_string()]).status().unwrap();
        assert_eq!(running.0.wait().unwrap().code(), Some(code));
        assert!(text(&desk.read("run/report.html")).contains("push"));
        assert_goes_on_exactly(&desk);
    }
}

#[test]
fn a_hundred_kills_at_random_moments_leave_a_run_that_goes_on_exactly() {
    let (desk, mut rng, mut during_saves) = (Desk::new(), Rng::new(0), 0);
    let mut running =
        spawn(&desk, &format!("train push {TINY} --steps 1e9 --out run --checkpoint-every 0"));
    wait_for(&desk, "run/config.toml");
    for kill in 0..100 {
        // Half of the kills come at any time, start-up included, and half once a save has begun.
        if kill % 2 == 0 {
            thread::sleep(Duration::from_secs_f64(rng.between(0.0, 0.08)));
        } else {
            wait_for(&desk, "run/checkpoint.maxent.tmp");
        }
        assert!(running.0.try_wait().unwrap().is_none(), "the run failed after kill {kill}");
        drop(running);
        during_saves +=
            usize::from(std::fs::remove_file(desk.path("run/checkpoint.maxent.tmp")).is_ok());
        running = spawn(&desk, "resume run --checkpoint-every 0");
    }
    wait_for(&desk, "run/checkpoint.maxent");
    drop(running);
    assert!(during_saves >= 10, "only {during_saves} kills met a save");
    assert_goes_on_exactly(&desk);
}
