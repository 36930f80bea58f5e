//! Machines with less memory, or with file systems that promise less.

use std::process::Command;

use crate::{Desk, TINY, text};

#[test]
fn what_would_not_fit_under_a_limit_on_memory_is_refused_at_the_start() {
    let desk = Desk::new();
    desk.write(
        "two.toml",
        "tasks = ['push']\nseeds = [0, 1]\n[[variants]]\nname = 'v'\nsteps = 1e7\ncapacity = 1e7",
    );
    for (words, cause) in [
        ("train pendulum --hidden 4096,4096 --steps 1", "lower `hidden`"),
        ("train pendulum --set time_limit=1 --set capacity=1e7 --steps 1e7", "lower `capacity`"),
        ("study two.toml --threads 2", "lower `--threads`"),
    ] {
        let output =
            desk.shell(&format!("ulimit -v 1500000; exec maxent {words}")).output().unwrap();
        assert!(
            output.status.code() == Some(1) && text(&output.stderr).contains(cause),
            "{words}: {output:?}"
        );
    }
    assert!(!desk.path("runs").exists());

    // Its episodes turn out to be far shorter than its limit.
    let short = "train bit-flip-2 --set time_limit=1000 --set capacity=1e7 --steps 1e7";
    let output = desk.shell(&format!("ulimit -v 1500000; exec maxent {short}")).output().unwrap();
    assert!(text(&output.stderr).contains("stopped at step 1001"), "{output:?}");

    let fits = format!("ulimit -v 1500000; exec maxent train push {TINY} --steps 100");
    assert!(desk.shell(&fits).output().unwrap().status.success());
}

#[test]
fn a_file_system_without_locks_or_syncs_works_and_says_what_is_missing() {
    const REFUSALS: &str = "#include <errno.h>
int flock(int file, int how) { errno = ENOSYS; return -1; }
int fsync(int file) { errno = EINVAL; return -1; }
int fdatasync(int file) { errno = EOPNOTSUPP; return -1; }";
    let desk = Desk::new();
    desk.write("share.c", REFUSALS);
    let mut compile = Command::new("cc");
    compile.args(["-shared", "-fPIC", "-o", "share.so", "share.c"]).current_dir(desk.path(""));
    assert!(compile.status().unwrap().success());

    for words in [&format!("train push {TINY} --steps 100 --out run"), "resume run --steps 200"] {
        let output = desk.command(words).env("LD_PRELOAD", desk.path("share.so")).output().unwrap();
        let notes = text(&output.stderr);
        assert!(
            output.status.success()
                && notes.contains("cannot be locked")
                && notes.contains("cannot sync"),
            "{notes}"
        );
    }
}
