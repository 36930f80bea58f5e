//! Finding a Python for the workers, and preparing one.

use std::{
    env, fs,
    io::{self, ErrorKind},
    path::PathBuf,
    process::Command,
};

use maxent_core::EnvError;

const REQUIREMENTS: &str = include_str!("../python/requirements.txt");
/// Written last, so that an installation that failed is not taken up.
const INSTALLED: &str = "installed.txt";

/// `MAXENT_PYTHON`; else `python3`, unless no environment is active and [`set_up_python`] has made one.
pub fn find_python() -> PathBuf {
    let is_active = variable("VIRTUAL_ENV").is_some()
        || variable("CONDA_DEFAULT_ENV").is_some_and(|name| name != *"base");
    let ours = home().filter(|home| !is_active && home.join(INSTALLED).exists());
    let ours = ours.map(|home| home.join("bin/python"));
    variable("MAXENT_PYTHON").or(ours).unwrap_or("python3".into())
}

/// Makes a virtual environment with Gymnasium and its robots, in which workers then run, and gives
/// its interpreter. The installer's messages go to stderr.
pub fn set_up_python() -> Result<PathBuf, EnvError> {
    let home = home().ok_or(EnvError::new("there is no home directory; set XDG_DATA_HOME"))?;
    let (python, wanted) = (home.join("bin/python"), home.join("requirements.txt"));
    let unwritable = |cause| EnvError::new(format!("cannot write to {}: {cause}", home.display()));
    let no_venv = "it needs Python 3.10 or later with venv, which Debian has as python3-venv";
    run(Command::new("python3").args(["-m", "venv"]).arg(&home), no_venv)?;
    fs::write(&wanted, REQUIREMENTS).map_err(unwritable)?;
    let offline = "it needs PyPI, and a Python for which MuJoCo has been built";
    run(Command::new(&python).args(["-m", "pip", "install", "-r"]).arg(&wanted), offline)?;
    fs::rename(wanted, home.join(INSTALLED)).map_err(unwritable)?;
    Ok(python)
}

fn run(command: &mut Command, advice: &str) -> Result<(), EnvError> {
    let cause = match command.stdout(io::stderr()).status() {
        Ok(status) if status.success() => return Ok(()),
        Ok(status) => status.to_string(),
        Err(error) if error.kind() == ErrorKind::NotFound => "there is no such program".into(),
        Err(error) => error.to_string(),
    };
    Err(EnvError::new(format!("{command:?} failed ({cause}); {advice}")))
}

fn home() -> Option<PathBuf> {
    let data = variable("XDG_DATA_HOME").or_else(|| Some(env::home_dir()?.join(".local/share")))?;
    Some(data.join("maxent/python"))
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
