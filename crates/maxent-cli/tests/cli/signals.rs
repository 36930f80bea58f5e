use std::{
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use maxent::{Checkpoint, Rng};

use crate::{Desk, TINY, text};

/// Ends its process even when a test fails.
pub struct Running(Child);

impl Running {
    /// Sends SIGTERM, and waits for the process to save its runs and end.
    #[track_caller]
    pub fn terminate(mut self) {
        Command::new("kill").arg(self.0.id().to_string()).status().unwrap();
        assert_eq!(self.0.wait().unwrap().code(), Some(143));
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn spawn(desk: &Desk, words: &str) -> Running {
    Running(desk.command(words).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
}

pub fn wait_for(desk: &Desk, name: &str) {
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
    let rows = maxent::report::read_rows(desk.path("run")).unwrap();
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

#[test]
fn a_signal_is_heard_in_an_evaluation_that_would_take_days() {
    let desk = Desk::new();
    let endless = "--set eval.episodes=1e6 --set time_limit=1e6 --checkpoint-every 0";
    let running = spawn(&desk, &format!("train push {TINY} --steps 1 {endless} --out run"));
    wait_for(&desk, "run/run.json");
    thread::sleep(Duration::from_millis(500));
    running.terminate();
    let result = desk.json("resume run --set eval.episodes=2 --set time_limit=50");
    assert_eq!((&result["steps"], &result["eval_episodes"]), (&1.into(), &2.into()));
    assert_eq!(maxent::report::read_rows(desk.path("run")).unwrap().len(), 1);
}

#[test]
fn a_raised_budget_holds_after_a_kill() {
    let desk = Desk::new();
    desk.run(&format!(
        "train push {TINY} --steps 900 --until-success 0 --set eval.every=100 --out run"
    ));
    let running = spawn(&desk, "resume run --steps 20000");
    while !text(&desk.read("run/config.toml")).contains("steps = 20000") {
        thread::sleep(Duration::from_millis(1));
    }
    drop(running);
    assert_eq!(desk.json("resume run")["steps"], 20_000);
}

#[test]
fn the_manuals_slurm_recipe_saves_when_its_shell_is_signalled() {
    let manual = include_str!("../../../../docs/studies.md");
    let recipe = manual.split("```sh").find(|block| block.contains("#SBATCH")).unwrap();
    let recipe = recipe.split("```").next().unwrap();
    assert!(recipe.contains("--cpus-per-task") && recipe.contains("--signal=B:TERM@"));

    let desk = Desk::new();
    desk.write(
        "grid.toml",
        "tasks = ['push']\nseeds = [0]\n[[variants]]\nname = 'long'\nsteps = 1e9",
    );
    let mut shell = desk.shell(&format!("{recipe}\nexit"));
    shell.envs([("SLURM_ARRAY_TASK_ID", "0"), ("SLURM_CPUS_PER_TASK", "1")]).stderr(Stdio::null());
    let running = Running(shell.spawn().unwrap());
    wait_for(&desk, "runs/grid/push/long/seed-0/run.json");
    running.terminate();
    Checkpoint::open(desk.path("runs/grid/push/long/seed-0/checkpoint.maxent")).unwrap();
}
