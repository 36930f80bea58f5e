//! A run's settings: from presets, files and flags, and back to its config.toml.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use maxent::{Backend, Checkpoint, Config, Task, Trainer, replay::HerStrategy};
use toml::{Table, Value};

use crate::{args::SettingsArgs, machine::Machine};

/// The settings that all others change.
type Base = fn(&Task) -> Config;

pub fn base(paper: bool, textbook: bool) -> Result<Base> {
    Ok(match (paper, textbook) {
        (false, false) => maxent::preset,
        (true, false) => maxent::paper_preset,
        (false, true) => maxent::textbook_preset,
        (true, true) => bail!("`paper` and `textbook` exclude each other"),
    })
}

/// A config, with the task and device that the library leaves to its caller.
#[derive(Clone, PartialEq)]
pub struct Settings {
    pub task: String,
    pub device: Backend,
    pub config: Config,
}

impl Settings {
    /// The task's preset after `change`, checked. Some defaults follow the time limit, so the task
    /// first takes the one that `change` asks for.
    pub fn settle(
        task: &mut Task,
        base: Base,
        change: impl Fn(&mut Self) -> Result<()>,
    ) -> Result<Self> {
        let changed = |task: &Task| {
            let config = base(task);
            let mut settings =
                Self { task: task.name().into(), device: Backend::default(), config };
            change(&mut settings)?;
            settings.config.check(task.spec())?;
            anyhow::Ok(settings)
        };
        task.set_time_limit(changed(task)?.config.time_limit);
        changed(task)
    }

    /// Starts the task, and settles every setting.
    pub fn resolve(args: &SettingsArgs, machine: &Machine) -> Result<(Task, Self)> {
        let file = args.config.as_deref().map(SettingsFile::read).transpose()?;
        let mut task = machine.task(match (&args.task, &file) {
            (Some(name), _) => name,
            (None, file) => file.as_ref().expect("clap asks for one of them").task()?,
        })?;
        let settings = Self::settle(&mut task, base(args.paper, args.textbook)?, |settings| {
            file.iter().try_for_each(|file| file.apply_to(settings))?;
            settings.apply_flags(args)
        })?;
        Ok((task, settings))
    }

    fn apply_flags(&mut self, args: &SettingsArgs) -> Result<()> {
        self.device = args.device.unwrap_or(self.device);
        for (key, value) in [
            ("algo", &args.algo),
            ("replay", &args.replay),
            ("her.strategy", &args.her),
            ("steps", &args.steps),
            ("until_success", &args.until_success),
            ("until_return", &args.until_return),
            ("seed", &args.seed),
            ("hidden", &args.hidden),
            ("batch", &args.batch),
            ("lr", &args.lr),
            ("gamma", &args.gamma),
            ("updates_per_step", &args.updates_per_step),
        ] {
            value.iter().try_for_each(|value| self.config.set(key, value))?;
        }
        self.apply_changes(&args.set)
    }

    /// Applies what `--set` was given.
    pub fn apply_changes(&mut self, changes: &[String]) -> Result<()> {
        for change in changes {
            match change.split_once('=') {
                Some((key, value)) if key.trim() == "device" => self.device = value.parse()?,
                Some((key, value)) => self.config.set(key, value)?,
                None => bail!("--set takes KEY=VALUE, not `{change}`"),
            }
        }
        Ok(())
    }

    /// Starts a run of `task` with them.
    pub fn trainer(&self, task: Task, machine: &Machine) -> Result<Trainer> {
        Ok(Trainer::new(task, self.config.clone(), &machine.device(self.device)?)?)
    }

    /// Those that a checkpoint holds.
    pub fn of_checkpoint(checkpoint: &Checkpoint) -> Self {
        let (task, config) = (checkpoint.task().into(), checkpoint.config().clone());
        Self { task, device: Backend::default(), config }
    }

    /// Overrides what `table` names. Its `task` only says where it came from, and is passed over.
    pub fn apply(&mut self, mut table: Table) -> Result<()> {
        table.remove("task");
        self.device = take_device(&mut table)?.unwrap_or(self.device);
        Ok(self.config.apply_table(table)?)
    }

    pub fn to_toml(&self) -> String {
        let (task, device) = (Value::from(&*self.task), self.device);
        format!("task = {task}\ndevice = \"{device}\"\n{}", self.config.to_toml())
    }

    /// What sets this run apart in a comparison, such as `sac + her + mep`.
    pub fn variant(&self) -> String {
        let word =
            |value: Result<Value, _>| value.ok().and_then(|value| value.as_str().map(String::from));
        let Config { algo, replay, her, .. } = &self.config;
        let her = match her.strategy {
            HerStrategy::None => None,
            HerStrategy::Future => Some("her".into()),
            other => word(Value::try_from(other)).map(|name| format!("her {name}")),
        };
        let parts = [word(Value::try_from(algo)), her, word(Value::try_from(replay))];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" + ")
    }
}

/// A file of settings, such as a run's config.toml.
pub struct SettingsFile {
    path: PathBuf,
    table: Table,
}

impl SettingsFile {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self { path: path.into(), table: read_toml(path)? })
    }

    pub fn task(&self) -> Result<&str> {
        let name = self.table.get("task").and_then(Value::as_str);
        name.with_context(|| format!("{} names no task", self.path.display()))
    }

    pub fn apply_to(&self, settings: &mut Settings) -> Result<()> {
        settings.apply(self.table.clone()).with_context(|| self.path.display().to_string())
    }

    /// Applies it as a run's own file, which leaves out the `until_` settings that it lacks.
    pub fn replace(&self, settings: &mut Settings) -> Result<()> {
        (settings.config.until_success, settings.config.until_return) = (None, None);
        self.apply_to(settings)
    }

    /// Starts the task that it names, and settles its settings after `change`.
    pub fn start(
        &self,
        machine: &Machine,
        change: impl Fn(&mut Settings) -> Result<()>,
    ) -> Result<(Task, Settings)> {
        let mut task = machine.task(self.task()?)?;
        let settings = Settings::settle(&mut task, maxent::preset, |settings| {
            self.apply_to(settings).and_then(|()| change(settings))
        })?;
        Ok((task, settings))
    }
}

fn take_device(table: &mut Table) -> Result<Option<Backend>> {
    let parse = |value: Value| value.as_str().map_or_else(|| value.to_string().parse(), str::parse);
    Ok(table.remove("device").map(parse).transpose()?)
}

pub fn read_toml<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let text =
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    toml::from_str(&text).with_context(|| path.display().to_string())
}
