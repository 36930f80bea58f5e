//! A run's settings: from presets, files and flags, and back to its config.toml.

use std::{fs, path::Path};

use anyhow::{Context, Result, bail};
use maxent::{Backend, Config, Task, replay::HerStrategy};
use toml::{Table, Value};

use crate::args::SettingsArgs;

/// A config, with the task and device that the library leaves to its caller.
#[derive(Clone, PartialEq)]
pub struct Settings {
    pub task: String,
    pub device: Backend,
    pub config: Config,
}

impl Settings {
    pub fn preset(task: &Task, paper: bool) -> Self {
        let config = if paper { maxent::paper_preset(task) } else { maxent::preset(task) };
        Self { task: task.name().into(), device: Backend::default(), config }
    }

    /// Starts the task, and settles every setting.
    pub fn resolve(args: &SettingsArgs) -> Result<(Task, Self)> {
        let file = args.config.as_deref().map(|path| read_toml(path).map(|table| (path, table)));
        let file = file.transpose()?;
        let task = maxent::task(&args.task)?;
        let mut settings = Self::preset(&task, args.paper);
        if let Some((path, table)) = file {
            settings.apply(table).with_context(|| path.display().to_string())?;
        }
        settings.device = args.device.unwrap_or(settings.device);
        for (key, value) in [
            ("algo", &args.algo),
            ("replay", &args.replay),
            ("her.strategy", &args.her),
            ("steps", &args.steps),
            ("until_success", &args.until_success),
            ("seed", &args.seed),
            ("hidden", &args.hidden),
            ("batch", &args.batch),
            ("lr", &args.lr),
            ("gamma", &args.gamma),
            ("updates_per_step", &args.updates_per_step),
        ] {
            value.iter().try_for_each(|value| settings.config.set(key, value))?;
        }
        for change in &args.set {
            match change.split_once('=') {
                Some((key, value)) if key.trim() == "device" => settings.device = value.parse()?,
                Some((key, value)) => settings.config.set(key, value)?,
                None => bail!("--set takes KEY=VALUE, not `{change}`"),
            }
        }
        settings.config.check(task.spec())?;
        Ok((task, settings))
    }

    /// Reads a run's config.toml, and starts its task.
    pub fn load(path: &Path) -> Result<(Task, Self)> {
        let table: Table = read_toml(path)?;
        let name = table.get("task").and_then(Value::as_str);
        let task =
            maxent::task(name.with_context(|| format!("{} names no task", path.display()))?)?;
        let mut settings = Self::preset(&task, false);
        settings.apply(table).with_context(|| path.display().to_string())?;
        Ok((task, settings))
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

pub fn take_device(table: &mut Table) -> Result<Option<Backend>> {
    let parse = |value: Value| value.as_str().map_or_else(|| value.to_string().parse(), str::parse);
    Ok(table.remove("device").map(parse).transpose()?)
}

pub fn read_toml<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let text =
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    toml::from_str(&text).with_context(|| path.display().to_string())
}
