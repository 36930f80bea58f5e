use std::{
    collections::BTreeMap,
    fmt::Display,
    num::NonZero,
    sync::{Arc, Once},
    time::Duration,
};

use anyhow::{Result, ensure};
use maxent_core::{Env, EnvError, Interrupt};
use maxent_gym::{Datasets, GymConfig};
use maxent_nets::Device;
use maxent_train::{Task, Trainer, TrainerBuilder};
use serde::de::DeserializeOwned;
use toml::Table;

use crate::{Adapter, Backend, GYM_PREFIX, Setup, task_with};

type MakeTask = dyn Fn(&Table) -> Result<Task> + Send + Sync;
type Parts = dyn Fn(TrainerBuilder) -> TrainerBuilder + Send + Sync;
type Notes = dyn Fn(&str) + Send + Sync;

/// Where runs get their tasks, parts and devices, and where their notes go.
///
/// It knows the built-in tasks and Gymnasium's, and says nothing until it is given [`notes`](Self::notes).
#[derive(Default)]
pub struct Lab {
    /// The Python and the timeouts of Gymnasium tasks. Its interrupt stops and saves any run.
    pub gym: GymConfig,
    /// The GPU for the device `wgpu`, as [`Adapter::open`] takes it.
    pub adapter: Option<String>,
    /// The most cores that a study uses.
    pub threads: Option<NonZero<usize>>,
    /// The time between checkpoints. By default it is a minute, or more where saving is slow.
    pub checkpoint_every: Option<Duration>,
    tasks: BTreeMap<String, Box<MakeTask>>,
    parts: Option<Box<Parts>>,
    notes: Option<Box<Notes>>,
}

impl Lab {
    /// Adds a task of your own, whose environments `make` builds.
    pub fn task<E: Env + 'static>(
        self,
        name: &str,
        make: impl Fn() -> E + Send + Sync + 'static,
    ) -> Self {
        #[derive(serde::Deserialize)]
        struct NoArguments {}
        self.task_with(name, move |NoArguments {}| make())
    }

    /// Like [`task`](Self::task), for one that takes the setting `env.kwargs` as an `A`.
    pub fn task_with<A: DeserializeOwned, E: Env + 'static>(
        mut self,
        name: &str,
        make: impl Fn(A) -> E + Send + Sync + 'static,
    ) -> Self {
        let (known_as, make) = (name.to_owned(), Arc::new(make));
        let task = move |kwargs: &Table| {
            let (kwargs, make) = (kwargs.clone(), make.clone());
            Ok(Task::fallible(&known_as, 1, move || Ok(Box::new(make(arguments(&kwargs)?))))?)
        };
        self.tasks.insert(name.into(), Box::new(task));
        self
    }

    /// Gives every run your own networks, agent, density or selector, as `choose` picks them.
    pub fn parts(
        self,
        choose: impl Fn(TrainerBuilder) -> TrainerBuilder + Send + Sync + 'static,
    ) -> Self {
        Self { parts: Some(Box::new(choose)), ..self }
    }

    /// Gives `show` each warning, and each piece of news such as that of a study's runs.
    pub fn notes(self, show: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { notes: Some(Box::new(show)), ..self }
    }

    /// Raise it to make runs save themselves and stop.
    pub fn interrupt(&self) -> &Interrupt {
        &self.gym.interrupt
    }

    pub(crate) fn note(&self, text: impl Display) {
        self.notes.iter().for_each(|show| show(&text.to_string()));
    }

    pub(crate) fn make_task(&self, setup: &Setup, renders: bool) -> Result<Task> {
        let Setup { task: name, env, .. } = setup;
        let Some(make) = self.tasks.get(name) else {
            return Ok(task_with(
                name,
                GymConfig { env: env.clone(), renders, ..self.gym.clone() },
            )?);
        };
        ensure!(
            env.wrappers.is_empty(),
            "`env.wrappers` are for Gymnasium tasks, and `{name}` is none"
        );
        Ok(make(&env.kwargs)?.with_options(env.to_toml()))
    }

    pub(crate) fn datasets(&self, setup: &Setup, task: &Task) -> Result<Datasets> {
        let (name, gym) = (&setup.task, GymConfig { env: setup.env.clone(), ..self.gym.clone() });
        Ok(match name.strip_prefix(GYM_PREFIX).filter(|_| !self.tasks.contains_key(name)) {
            Some(id) => Datasets::of_gym_task(id, &gym)?,
            None => Datasets::of_rust_task(name, task.spec(), &gym)?,
        })
    }

    pub(crate) fn builder(&self, task: Task, backend: Backend) -> Result<TrainerBuilder> {
        let builder = Trainer::builder(task, &self.device(backend)?);
        Ok(self.parts.iter().fold(builder, |builder, choose| choose(builder)))
    }

    fn device(&self, backend: Backend) -> Result<Device> {
        static NAMED: Once = Once::new();
        if backend != Backend::Wgpu {
            return Ok(backend.device()?);
        }
        let (device, adapter) = Adapter::open(self.adapter.as_deref())?;
        NAMED.call_once(|| {
            self.note(format_args!("GPU: {adapter}; `maxent adapters` lists those for --adapter"));
            if adapter.is_software {
                self.note(
                    "note: that is a software driver and no real GPU; --device cpu is far faster",
                );
            }
        });
        Ok(device)
    }
}

fn arguments<A: DeserializeOwned>(kwargs: &Table) -> Result<A, EnvError> {
    let mut unknown = None;
    let read = serde_ignored::deserialize(kwargs.clone(), |path| unknown = Some(path.to_string()));
    let fault = match (unknown, read) {
        (Some(name), _) => {
            format!("the task has no argument `{name}`; take it out of `env.kwargs`")
        }
        (None, Err(cause)) => format!("`env.kwargs` do not suit the task: {cause}"),
        (None, Ok(arguments)) => return Ok(arguments),
    };
    Err(EnvError::new(fault))
}
