use std::path::{self, Path};

use maxent_core::{Demonstration, EnvError, EnvSpec};

use crate::{
    GymConfig,
    protocol::{Description, Request, read_episode},
    worker::Worker,
};

/// Reads and writes the [Minari](https://minari.farama.org) datasets of one task, in a Python worker.
#[derive(Debug)]
pub struct Datasets {
    worker: Worker,
    spec: EnvSpec,
}

impl Datasets {
    /// For the Gymnasium task `id`, as [`GymEnv::spawn`](crate::GymEnv::spawn) takes it.
    pub fn of_gym_task(id: &str, config: &GymConfig) -> Result<Self, EnvError> {
        let worker = Worker::start(id, config)?;
        let request = worker.opening();
        Self::open(worker, &request)
    }

    /// For a task in Rust. An observation is a `Box`, or with goals a `Dict` of `observation`,
    /// `achieved_goal` and `desired_goal`.
    pub fn of_rust_task(name: &str, spec: &EnvSpec, config: &GymConfig) -> Result<Self, EnvError> {
        Self::open(Worker::start(name, config)?, &Request::stand_in(spec))
    }

    fn open(mut worker: Worker, request: &Request) -> Result<Self, EnvError> {
        worker.subject = "Minari".into();
        let (spec, _) = worker.build::<Description>(0, request)?.into_parts()?;
        Ok(Self { worker, spec })
    }

    /// The episodes of `dataset`, which is a directory or the id of one that Minari has locally. It
    /// refuses one with other spaces, with no steps, or with more than `capacity`.
    pub fn read(&mut self, dataset: &str, capacity: usize) -> Result<Vec<Demonstration>, EnvError> {
        let [episodes, steps]: [usize; 2] =
            self.worker.build(0, &Request::open_dataset(dataset))?;
        (1..=capacity).contains(&steps).ok_or_else(|| {
            EnvError::new(format!(
                "{dataset} has {steps} steps, and needs from 1 to `capacity`, which is {capacity}"
            ))
        })?;
        let request = Request::episode();
        let mut next = |_| {
            let reply = self.worker.call(0, &request)?;
            read_episode(&reply, &self.spec).ok_or_else(|| self.worker.garbled(&request))
        };
        (0..episodes).map(&mut next).collect()
    }

    /// Writes `episodes` as a dataset in HDF5, whole or not at all. `directory` must be new or empty.
    pub fn write(&mut self, directory: &Path, episodes: &[Demonstration]) -> Result<(), EnvError> {
        let directory = path::absolute(directory).map_err(EnvError::new)?;
        let text =
            directory.to_str().ok_or_else(|| EnvError::new("a dataset's path must be UTF-8"))?;
        self.worker.build(0, &Request::write_dataset(text, episodes))
    }
}
