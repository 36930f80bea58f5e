use std::fs;

use crate::{Desk, TINY};

#[test]
fn bad_settings_are_refused_by_name_before_anything_is_written() {
    let desk = Desk::new();
    desk.write("typo.toml", "gama = 0.9");
    desk.write("broken.toml", "lr = = 1");
    for (words, cause) in [
        ("train pendulun", "pendulum"),
        ("train pendulum --lr nan", "`lr` is NaN"),
        ("train pendulum --gamma -0.1", "`gamma` is -0.1"),
        ("train pendulum --steps 0", "`steps` is 0"),
        ("train pendulum --batch many", "`batch` cannot be"),
        ("train pendulum --hidden 64,0", "`hidden`"),
        (
            "train pendulum --hidden 65536,65536,65536,65536,65536,65536 --set critics=64",
            "GiB of memory",
        ),
        ("train pendulum --algo soft-q", "continuous actions"),
        ("train pendulum --device tpu", "cpu, ndarray or wgpu"),
        ("train push --until-success 90", "from 0 to 1"),
        ("train push --until-return nan", "a finite number"),
        ("train push --set tau", "KEY=VALUE"),
        ("train push --config typo.toml", "did you mean `gamma`?"),
        ("train push --config broken.toml", "line 1"),
        ("train push --config absent.toml", "absent.toml"),
        ("train Pendulum-v1", "write `gym:Pendulum-v1`"),
        ("train bit-flip-1", "from 2 to 1024"),
        ("train push --set buffer_size=9", "did you mean `capacity`?"),
        ("train push --set eval.every=often", "or auto"),
        ("train --config typo.toml", "names no task"),
        ("resume nowhere", "holds no run"),
        ("eval nowhere", "policy.safetensors"),
        ("report .", "holds no run"),
    ] {
        desk.assert_refused(words, cause);
    }
    assert!(!desk.path("runs").exists() && !desk.path("nowhere").exists());
}

#[test]
fn a_missing_interpreter_is_named() {
    let output = Desk::new()
        .command("train gym:Pendulum-v1")
        .env("MAXENT_PYTHON", "no-such-python")
        .output()
        .unwrap();
    assert!(!output.status.success() && crate::text(&output.stderr).contains("no-such-python"));
}

#[test]
fn nothing_that_exists_is_overwritten() {
    let desk = Desk::new();
    let train = format!("train pendulum {TINY} --steps 300");
    desk.run(&format!("{train} --out run"));
    let policy = desk.read("run/policy.safetensors");
    desk.assert_refused(&format!("{train} --seed 1 --out run"), "maxent resume run");
    desk.assert_refused("export run --onnx run/policy.safetensors", "not an .onnx file");
    assert_eq!(desk.read("run/policy.safetensors"), policy);

    desk.write("config.toml", "mine");
    desk.assert_refused(&format!("{train} --out ."), "already holds a config.toml");
    assert_eq!(desk.read("config.toml"), b"mine");
    assert_eq!(
        [0, 1]
            .map(|_| desk.json(&train)["dir"].clone())
            .map(|dir| dir.as_str().unwrap().ends_with("-2")),
        [false, true]
    );
}

#[test]
fn a_damaged_checkpoint_is_reported_and_left_as_it_is() {
    let desk = Desk::new();
    desk.run(&format!("train pendulum {TINY} --steps 300 --out run"));
    let (cut, metrics) =
        (desk.read("run/checkpoint.maxent")[..1000].to_vec(), desk.read("run/metrics.csv"));
    fs::write(desk.path("run/checkpoint.maxent"), &cut).unwrap();
    desk.assert_refused("resume run --steps 400", "cut off or damaged");
    assert_eq!((desk.read("run/checkpoint.maxent"), desk.read("run/metrics.csv")), (cut, metrics));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_spares_the_last_checkpoint() {
    let desk = Desk::new();
    desk.run(&format!("train pendulum {TINY} --steps 300 --out run"));
    let saved = desk.read("run/checkpoint.maxent");
    std::os::unix::fs::symlink("/dev/full", desk.path("run/checkpoint.maxent.tmp")).unwrap();
    desk.assert_refused("resume run --steps 400", "No space left");
    assert_eq!(desk.read("run/checkpoint.maxent"), saved);
    assert_eq!(desk.json("resume run --steps 400")["steps"], 400);
}
