//! Requests and replies, with every way that they can fail put into words.

use std::{
    fmt::Display,
    io::{self, ErrorKind},
    time::Duration,
};

use maxent_core::{EnvError, require};
use serde::de::DeserializeOwned;

use crate::{GymConfig, process::Process, protocol::Request};

/// The worker's modules, each after those that it imports.
const MODULES: [(&str, &str); 5] = [
    ("maxent_spaces", include_str!("../python/maxent_spaces.py")),
    ("maxent_info", include_str!("../python/maxent_info.py")),
    ("maxent_batching", include_str!("../python/maxent_batching.py")),
    ("maxent_goals", include_str!("../python/maxent_goals.py")),
    ("maxent_worker", include_str!("../python/maxent_worker.py")),
];

#[derive(Debug)]
pub struct Worker {
    id: String,
    process: Process,
    timeout: Duration,
    /// Why the worker is gone, if it is. Every later call fails with this.
    loss: Option<EnvError>,
}

impl Worker {
    /// Starts a worker for the task `id`, and reads its JSON answer to the `first` request.
    pub fn start<T: DeserializeOwned>(
        id: &str,
        config: &GymConfig,
        first: &Request,
    ) -> Result<(Self, T), EnvError> {
        let GymConfig { python, step_timeout, start_timeout } = config;
        for (name, timeout) in [("step_timeout", step_timeout), ("start_timeout", start_timeout)] {
            require(!timeout.is_zero(), name, 0, "above 0").map_err(EnvError::new)?;
        }
        let process = Process::start(python).map_err(|cause| {
            EnvError::new(format!(
                "cannot run `{}` for the Gymnasium task `{id}`: {cause}. Set MAXENT_PYTHON to a \
                 Python that has Gymnasium",
                python.display()
            ))
        })?;
        let mut worker = Self { id: id.into(), process, timeout: *start_timeout, loss: None };
        let modules = serde_json::to_vec(&MODULES).map_err(EnvError::new)?;
        worker.attempt(first, |process| {
            process.set_timeout(*start_timeout)?;
            process.send(&modules)
        })?;
        let answer = worker.call(first)?;
        let answer = serde_json::from_slice(&answer).map_err(|cause| worker.error(first, cause))?;
        worker.timeout = *step_timeout;
        worker.attempt(first, |process| process.set_timeout(*step_timeout))?;
        Ok((worker, answer))
    }

    pub fn call(&mut self, request: &Request) -> Result<Vec<u8>, EnvError> {
        self.send(request)?;
        self.receive(request)
    }

    pub fn send(&mut self, request: &Request) -> Result<(), EnvError> {
        self.attempt(request, |process| process.send(&request.bytes))
    }

    /// The data of the reply to `request`, which was sent last.
    pub fn receive(&mut self, request: &Request) -> Result<Vec<u8>, EnvError> {
        match &self.attempt(request, Process::receive)?[..] {
            [b'=', data @ ..] => Ok(data.into()),
            [b'!', cause @ ..] => Err(self.error(request, String::from_utf8_lossy(cause))),
            _ => Err(self.garbled(request)),
        }
    }

    pub fn error(&self, request: &Request, cause: impl Display) -> EnvError {
        EnvError::new(format!("Gymnasium task `{}` failed to {}: {cause}", self.id, request.aim))
    }

    pub fn garbled(&self, request: &Request) -> EnvError {
        self.error(request, "its worker sent a reply that makes no sense")
    }

    fn attempt<T>(
        &mut self,
        request: &Request,
        exchange: impl FnOnce(&mut Process) -> io::Result<T>,
    ) -> Result<T, EnvError> {
        if let Some(loss) = &self.loss {
            return Err(loss.clone());
        }
        exchange(&mut self.process).map_err(|failure| {
            let cause = if matches!(failure.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) {
                self.process.kill();
                format!("its Python worker gave no answer in {:?} and was killed", self.timeout)
            } else if let Some(status) = self.process.stop() {
                format!("its Python worker died ({status})")
            } else {
                format!("the link to its Python worker broke ({failure})")
            };
            self.loss.insert(self.error(request, cause)).clone()
        })
    }
}
