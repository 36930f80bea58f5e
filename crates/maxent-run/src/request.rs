//! What a user asks for: a task, and changes to its settings.

use std::{
    fmt::Display,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use maxent_train::{Config, Task};
use toml::Table;

use crate::{Setup, files::read_toml, paper_preset, preset, textbook_preset};

/// The settings that all others change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Base {
    /// [`preset`]
    #[default]
    Preset,
    /// [`paper_preset`]
    Paper,
    /// [`textbook_preset`]
    Textbook,
}

impl Base {
    /// The one that two switches choose.
    pub fn of(paper: bool, textbook: bool) -> Result<Self> {
        Ok(match (paper, textbook) {
            (false, false) => Self::Preset,
            (true, false) => Self::Paper,
            (false, true) => Self::Textbook,
            (true, true) => bail!("`paper` and `textbook` exclude each other"),
        })
    }

    fn config(self, task: &Task) -> Config {
        match self {
            Self::Preset => preset(task),
            Self::Paper => paper_preset(task),
            Self::Textbook => textbook_preset(task),
        }
    }
}

/// A task and changes to its settings, of which the later win. They are checked when they are used.
#[derive(Clone, Debug, Default)]
pub struct Request {
    task: Option<String>,
    pub(crate) base: Base,
    edits: Vec<Edit>,
}

#[derive(Clone, Debug)]
enum Edit {
    /// With the file that it came from.
    Table(Table, Option<PathBuf>),
    Set {
        key: String,
        value: String,
    },
}

impl Request {
    /// For the task of this name: one of the [`Lab`](crate::Lab)'s own, a built-in one or `gym:ID`.
    pub fn task(name: impl Into<String>) -> Self {
        Self { task: Some(name.into()), ..Self::default() }
    }

    /// Starts from other settings than the task's preset.
    pub fn base(self, base: Base) -> Self {
        Self { base, ..self }
    }

    /// Changes one setting, as `--set KEY=VALUE` does.
    pub fn set(mut self, key: &str, value: impl Display) -> Self {
        match (key.trim(), value.to_string()) {
            ("task", name) => self.task = Some(name),
            (key, value) => self.edits.push(Edit::Set { key: key.into(), value }),
        }
        self
    }

    /// Changes those that a TOML file names. It also gives the task, if there is none yet.
    pub fn file(mut self, path: impl AsRef<Path>) -> Result<Self> {
        self.edits.push(Edit::Table(read_toml(path.as_ref())?, Some(path.as_ref().into())));
        Ok(self)
    }

    /// Changes those that `table` names.
    pub fn table(mut self, table: Table) -> Self {
        self.edits.push(Edit::Table(table, None));
        self
    }

    /// Starts from the networks of the run in `dir`, whose task and settings are then the defaults.
    pub fn from_run(self, dir: impl AsRef<Path>) -> Self {
        self.set("from", dir.as_ref().display())
    }

    /// The keys that were [set](Self::set) one by one.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.edits.iter().filter_map(|edit| match edit {
            Edit::Set { key, .. } => Some(key.as_str()),
            Edit::Table(..) => None,
        })
    }

    pub(crate) fn sets(&self, key: &str) -> bool {
        self.keys().any(|known| known == key)
    }

    /// Puts the settings of an earlier run before its own, but for those that belong to that run's
    /// task if this asks for another. Also gives that run's setup.
    pub(crate) fn after(
        &self,
        mut earlier: Table,
        source: Option<PathBuf>,
    ) -> Result<(Self, Setup)> {
        earlier.retain(|key, _| !["from", "demos"].contains(&key));
        let with = |earlier: &Table, edits: &[Edit]| {
            let first = Edit::Table(earlier.clone(), source.clone());
            Self { edits: [&[first], edits].concat(), ..self.clone() }
        };
        let before = Self { task: None, ..with(&earlier, &[]) }.setup()?;
        let now = with(&earlier, &self.edits).setup()?;
        let limit = |setup: &Setup| setup.env.kwargs.get("max_episode_steps").cloned();
        if now.task != before.task {
            earlier.retain(|key, _| !["env", "eval", "time_limit"].contains(&key));
        } else if limit(&now) != limit(&before) {
            earlier.remove("time_limit");
        }
        Ok((with(&earlier, &self.edits), before))
    }

    /// All that it says before there is a task.
    pub(crate) fn setup(&self) -> Result<Setup> {
        let setup = self.changed(Setup::default())?;
        if let Some(Edit::Table(_, Some(path))) =
            self.edits.first().filter(|_| setup.task.is_empty())
        {
            bail!("{} names no task", path.display());
        }
        ensure!(!setup.task.is_empty(), "no task is named");
        Ok(setup)
    }

    pub(crate) fn changed(&self, mut setup: Setup) -> Result<Setup> {
        for edit in &self.edits {
            match edit {
                Edit::Table(table, source) => within(source, setup.apply(table))?,
                Edit::Set { key, value } if Setup::has(key) => setup.set(key, value)?,
                Edit::Set { .. } => {}
            }
        }
        Ok(Setup { task: self.task.clone().unwrap_or(setup.task), ..setup })
    }

    /// The base for `task` with all changes, not yet checked. Some defaults follow the time limit, so
    /// the task first takes the one that is asked for.
    pub(crate) fn config(&self, task: &mut Task) -> Result<Config> {
        task.set_time_limit(self.applied_to(self.base.config(task))?.time_limit);
        self.applied_to(self.base.config(task))
    }

    pub(crate) fn applied_to(&self, mut config: Config) -> Result<Config> {
        for edit in &self.edits {
            match edit {
                Edit::Table(table, source) => {
                    let mut table = table.clone();
                    table.retain(|key, _| !Setup::has(key));
                    within(source, config.apply_table(table).map_err(Into::into))?;
                }
                Edit::Set { key, .. } if Setup::has(key) => {}
                Edit::Set { key, value } => config.set(key, value)?,
            }
        }
        Ok(config)
    }
}

fn within(source: &Option<PathBuf>, result: Result<()>) -> Result<()> {
    match source {
        Some(path) => result.with_context(|| path.display().to_string()),
        None => result,
    }
}
