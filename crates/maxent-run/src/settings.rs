//! A run's settings, and how a request becomes them.

use std::path::{self, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use maxent_gym::EnvOptions;
use maxent_replay::HerStrategy;
use maxent_train::{Checkpoint, Config, Task, Trainer, typed_value};
use toml::{Table, Value};

use crate::{Backend, Base, Lab, Request, opened::Opened};

/// The settings that a [`Config`] leaves to its caller.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Setup {
    /// The task's name.
    pub task: String,
    /// Its arguments and wrappers.
    pub env: EnvOptions,
    /// Where the networks run.
    pub device: Backend,
    /// The run whose networks this one starts with.
    pub from: Option<PathBuf>,
    /// The Minari dataset whose episodes it replays beside its own.
    pub demos: Option<String>,
}

/// All that a run's config.toml says.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// The task and the device.
    pub setup: Setup,
    /// The learner.
    pub config: Config,
}

impl Setup {
    pub(crate) fn has(key: &str) -> bool {
        ["task", "env", "device", "from", "demos"]
            .contains(&key.split('.').next().unwrap_or_default())
    }

    pub(crate) fn apply(&mut self, table: &Table) -> Result<()> {
        table
            .iter()
            .filter(|(key, _)| Self::has(key))
            .try_for_each(|(key, value)| self.merge(key, value))
    }

    /// Tables of arguments add to those that there are.
    fn merge(&mut self, key: &str, value: &Value) -> Result<()> {
        match (key, value) {
            ("env" | "env.kwargs", Value::Table(table)) => table
                .iter()
                .try_for_each(|(name, value)| self.merge(&format!("{key}.{name}"), value)),
            _ => self.replace(key, value.clone()),
        }
    }

    pub(crate) fn set(&mut self, key: &str, text: &str) -> Result<()> {
        let value = match (key.starts_with("env"), text.trim()) {
            (false, _) => text.into(),
            // As a string, Python's `False` would be true.
            (_, word) if ["true", "false"].contains(&&*word.to_lowercase()) => {
                typed_value(&word.to_lowercase())
            }
            _ => typed_value(text),
        };
        self.replace(key, value)
    }

    fn replace(&mut self, key: &str, value: Value) -> Result<()> {
        match (key, value) {
            ("task", Value::String(name)) => self.task = name,
            ("device", Value::String(name)) => self.device = name.parse()?,
            ("from", Value::String(path)) if path.trim().eq_ignore_ascii_case("none") => {
                self.from = None
            }
            ("from", Value::String(path)) => {
                self.from = Some(path::absolute(path).context("`from`")?)
            }
            ("demos", Value::String(name)) if name.trim().eq_ignore_ascii_case("none") => {
                self.demos = None
            }
            // What is no directory may be an id.
            ("demos", Value::String(name)) => {
                let directory = path::absolute(&name).ok().filter(|path| path.is_dir());
                self.demos = Some(directory.map_or(name, |path| path.to_string_lossy().into()))
            }
            ("env.kwargs", Value::Table(kwargs)) => self.env.kwargs = kwargs,
            ("env.wrappers", Value::Array(wrappers)) => self.env.wrappers = wrappers,
            ("env.wrappers", only @ Value::Table(_)) => self.env.wrappers = vec![only],
            ("env.wrappers", Value::String(names)) => {
                let names = names.trim().trim_matches(['[', ']']).split(',');
                self.env.wrappers = names.map(|name| name.trim().into()).collect();
            }
            (_, value) if let Some(name) = key.strip_prefix("env.kwargs.") => {
                insert(&mut self.env.kwargs, name, value)
            }
            ("task" | "device" | "from" | "demos", value) => {
                bail!("`{key}` cannot be {value}: expected a string")
            }
            (_, value) => bail!(
                "there is no setting `{key}` that can be {value}; give `env.kwargs.NAME` a value, or \
                 `env.wrappers` a list of classes"
            ),
        }
        Ok(())
    }

    /// Refuses to go on in another task than `before`.
    pub(crate) fn check_same_task(&self, before: &Self) -> Result<()> {
        let remedy = "undo that, or start a new run there with `maxent train --from DIR`";
        let (was, is) = (&before.task, &self.task);
        ensure!(was == is, "a run cannot change its `task` from {was} to {is}; {remedy}");
        let [was, is] = [before, self].map(|setup| setup.env.to_toml().trim().replace('\n', ", "));
        ensure!(was == is, "a run cannot change its `env` from [{was}] to [{is}]; {remedy}");
        Ok(())
    }
}

/// Puts `value` at a dotted `path`, and makes any tables on the way.
pub(crate) fn insert(table: &mut Table, path: &str, value: Value) {
    let Some((first, rest)) = path.split_once('.') else {
        return drop(table.insert(path.into(), value));
    };
    let mut inner = table.get(first).and_then(Value::as_table).cloned().unwrap_or_default();
    insert(&mut inner, rest, value);
    table.insert(first.into(), inner.into());
}

impl Settings {
    /// Those that a checkpoint holds.
    pub(crate) fn of_checkpoint(checkpoint: &Checkpoint) -> Result<Self> {
        let env = toml::from_str(checkpoint.options())
            .context("the checkpoint's task has options that no lab gave it")?;
        let setup = Setup { task: checkpoint.task().into(), env, ..Setup::default() };
        Ok(Self { setup, config: checkpoint.config().clone() })
    }

    /// As a run's config.toml holds them.
    pub fn to_toml(&self) -> String {
        let Setup { task, env, device, from, demos } = &self.setup;
        let mut text = format!("task = {}\ndevice = \"{device}\"\n", Value::from(&**task));
        text.extend(
            from.iter().map(|from| format!("from = {}\n", Value::from(&*from.to_string_lossy()))),
        );
        text.extend(demos.iter().map(|name| format!("demos = {}\n", Value::from(&**name))));
        text += &self.config.to_toml();
        if *env != EnvOptions::default() {
            text += &format!("\n[env]\n{}", env.to_toml());
        }
        text
    }

    pub(crate) fn to_table(&self) -> Table {
        self.to_toml().parse().expect("settings read back")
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
        let demos = self.setup.demos.as_ref().map(|_| "demos".into());
        let parts = [word(Value::try_from(algo)), her, word(Value::try_from(replay)), demos];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" + ")
    }
}

impl Lab {
    /// The settings that a run of `request` would have. It starts the task to find them.
    pub fn settings(&self, request: &Request) -> Result<Settings> {
        self.settle(request, &mut Opened::default())
    }

    /// The task that `request` asks for.
    pub fn open_task(&self, request: &Request) -> Result<Task> {
        let mut opened = Opened::default();
        let settings = self.settle(request, &mut opened)?;
        opened.take_task(self, &settings.setup)
    }

    /// Settles and checks every setting, and leaves what it opened for that in `opened`.
    pub(crate) fn settle(&self, request: &Request, opened: &mut Opened) -> Result<Settings> {
        let from = request.changed(Setup::default())?.from;
        let trained = from.as_deref().map(|from| opened.take_trained(from)).transpose()?;
        let request = match &trained {
            Some(trained) => {
                ensure!(
                    request.base == Base::Preset,
                    "`from` gives the settings, so leave out `paper` and `textbook`"
                );
                let config = trained.config_to_start_from();
                let inherited = Settings { config, ..Settings::of_checkpoint(trained)? };
                &request.after(inherited.to_table(), None)?.0
            }
            None => request,
        };
        let setup = request.setup()?;
        let mut task = opened.take_task(self, &setup)?;
        task.reset_time_limit();
        opened.trained = from.zip(trained);
        if let Some((from, trained)) = &opened.trained {
            let fits = task.conform_to(trained.spec(), trained.layout());
            fits.with_context(|| format!("cannot start from {}", from.display()))?;
        }
        let config = request.config(&mut task)?;
        config.check(task.spec())?;
        opened.task = Some((setup.clone(), task));
        Ok(Settings { setup, config })
    }

    /// A new run.
    pub(crate) fn trainer(&self, mut opened: Opened, settings: &Settings) -> Result<Trainer> {
        let Settings { setup, config } = settings.clone();
        let task = opened.take_task(self, &setup)?;
        let demonstrations = match &setup.demos {
            Some(dataset) => self.datasets(&setup, &task)?.read(dataset, config.capacity)?,
            None => Vec::new(),
        };
        let builder = self.builder(task, setup.device)?.demonstrations(demonstrations);
        Ok(match &setup.from {
            Some(from) => builder.start_from(opened.take_trained(from)?, config)?,
            None => builder.start(config)?,
        })
    }
}
