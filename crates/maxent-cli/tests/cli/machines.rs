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
    let output = desk
        .shell(&format!("ulimit -v 1500000; exec maxent {short} --threads 2"))
        .output()
        .unwrap();
    assert!(text(&output.stderr).contains("stopped at step 1001"), "{output:?}");

    let fits = format!("ulimit -v 1500000; exec maxent train push {TINY} --steps 100 --threads 2");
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

#[test]
#[ignore = "needs `unshare`, and the right to use it"]
fn the_limit_of_the_processes_own_cgroup_counts() {
    // In a namespace of its own, made-up files of either cgroup version limit only its own group.
    const UNDER_A_LIMIT: &str = r#"
mount -t tmpfs none /sys/fs/cgroup
group=$(grep :memory: /proc/self/cgroup) && top=/sys/fs/cgroup/memory || top=/sys/fs/cgroup
group=${group:-$(grep ^0:: /proc/self/cgroup)}
folder=$top${group##*:} limit=300000000
mkdir -p "$folder"
while [ "${#folder}" -ge "${#top}" ]; do
    echo $limit | tee "$folder"/memory.{max,limit_in_bytes} >/dev/null
    echo 0 | tee "$folder"/memory.{current,usage_in_bytes} >/dev/null
    printf 'anon 0\ntotal_rss 0\n' >"$folder"/memory.stat
    folder=${folder%/*} limit=9000000000000000
done
exec maxent train pendulum --hidden 2500,2500 --steps 1"#;
    let desk = Desk::new();
    desk.write("job", UNDER_A_LIMIT);
    let output = desk.shell("unshare --map-root-user --mount bash job").output().unwrap();
    assert!(text(&output.stderr).contains("may have 0.28"), "{output:?}");
}
