//! The `maxent` program, run as a user would run it.

mod commands;
#[cfg(unix)]
mod datasets;
mod directory;
#[cfg(unix)]
mod gymnasium;
#[cfg(target_os = "linux")]
mod machines;
mod refusals;
#[cfg(unix)]
mod signals;
mod studies;
#[cfg(unix)]
mod week;

use std::{
    fs,
    path::PathBuf,
    process::{Command, Output},
};

use serde_json::Value;

/// Settings under which a step takes some tens of microseconds.
const TINY: &str = "--hidden 16 --batch 8 --set warmup_steps=50 --set eval.episodes=2";

/// A scratch working directory.
struct Desk(tempfile::TempDir);

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_maxent"));
        command.args(words.split_whitespace()).current_dir(self.0.path());
        command
    }

    /// What a command that succeeds says on stderr.
    #[track_caller]
    fn notes(&self, words: &str) -> String {
        text(&self.run(words).stderr)
    }

    fn edit(&self, name: &str, from: &str, to: &str) {
        let before = text(&self.read(name));
        assert!(before.contains(from), "{name} has no `{from}`");
        self.write(name, &before.replacen(from, to, 1));
    }

    /// Runs `script` in a shell that finds the program as `maxent`.
    #[cfg(unix)]
    fn shell(&self, script: &str) -> Command {
        let programs = PathBuf::from(env!("CARGO_BIN_EXE_maxent")).with_file_name("");
        let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("bash");
        command.args(["-c", script]).env("PATH", path).current_dir(self.0.path());
        command
    }

    /// What `script` prints, in the Python of the Gymnasium tasks.
    #[track_caller]
    fn python(&self, script: &str, argument: &str) -> String {
        let mut python = Command::new(maxent::gym::GymConfig::default().python);
        let output =
            python.args(["-c", script, argument]).current_dir(self.0.path()).output().unwrap();
        assert!(output.status.success(), "{}", text(&output.stderr));
        text(&output.stdout).trim().into()
    }

    #[track_caller]
    fn run(&self, words: &str) -> Output {
        let output = self.command(words).output().unwrap();
        assert!(output.status.success(), "{words}: {}", text(&output.stderr));
        output
    }

    #[track_caller]
    fn json(&self, words: &str) -> Value {
        serde_json::from_slice(&self.run(&format!("{words} --json")).stdout).unwrap()
    }

    #[track_caller]
    fn assert_refused(&self, words: &str, cause: &str) {
        let output = self.command(words).output().unwrap();
        let message = text(&output.stderr);
        assert!(
            matches!(output.status.code(), Some(1 | 2)),
            "{words}: {}: {message}",
            output.status
        );
        assert!(message.contains(cause), "{words}: `{message}` does not name `{cause}`");
    }

    #[track_caller]
    fn assert_same_run(&self, left: &str, right: &str) {
        for file in ["checkpoint.maxent", "policy.safetensors", "best.safetensors"] {
            assert!(
                self.read(&format!("{left}/{file}")) == self.read(&format!("{right}/{file}")),
                "{file}"
            );
        }
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}
