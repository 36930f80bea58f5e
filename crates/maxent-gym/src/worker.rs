//! Requests and replies, with every way that they can fail put into words.

use std::{
    collections::VecDeque,
    fmt::Display,
    io::{self, ErrorKind},
    time::Duration,
};

use maxent_core::{EnvError, require};
use serde::de::DeserializeOwned;

use crate::{GymConfig, process::Process, protocol::Request};

/// The worker's modules, each after those that it imports.
const MODULES: [(&str, &str); 11] = [
    ("maxent_spaces", include_str!("../python/maxent_spaces.py")),
    ("maxent_actions", include_str!("../python/maxent_actions.py")),
    ("maxent_info", include_str!("../python/maxent_info.py")),
    ("maxent_batching", include_str!("../python/maxent_batching.py")),
    ("maxent_goals", include_str!("../python/maxent_goals.py")),
    ("maxent_make", include_str!("../python/maxent_make.py")),
    ("maxent_watch", include_str!("../python/maxent_watch.py")),
    ("maxent_task", include_str!("../python/maxent_task.py")),
    ("maxent_table", include_str!("../python/maxent_table.py")),
    ("maxent_dataset", include_str!("../python/maxent_dataset.py")),
    ("maxent_worker", include_str!("../python/maxent_worker.py")),
];

/// The most environments in one worker. Each has a *slot*, and at most one request under way.
pub const MOST_SLOTS: u8 = 32;
/// A request of this size from every slot fits any socket's buffer. A longer one could block while
/// the worker, in turn, is blocked on a reply that we have not read.
const LONGEST_QUEUED_REQUEST: usize = 128;

#[derive(Debug)]
pub struct Worker {
    id: String,
    /// Who is said to have failed.
    pub subject: String,
    process: Process,
    config: GymConfig,
    timeout: Duration,
    /// The slots whose replies are still to come, in order.
    awaited: VecDeque<u8>,
    /// Replies that were read on the way to another.
    arrived: [Option<Vec<u8>>; MOST_SLOTS as usize],
    /// Why the worker is gone, if it is. Every later call fails with this.
    loss: Option<EnvError>,
}

impl Worker {
    /// Starts a worker for the task `id`.
    pub fn start(id: &str, config: &GymConfig) -> Result<Self, EnvError> {
        let GymConfig { python, step_timeout, start_timeout, interrupt, .. } = config;
        for (name, timeout) in [("step_timeout", step_timeout), ("start_timeout", start_timeout)] {
            require(!timeout.is_zero(), name, 0, "above 0").map_err(EnvError::new)?;
        }
        let process = Process::start(python, id, interrupt.clone()).map_err(|cause| {
            EnvError::new(format!(
                "cannot run `{}` for the Gymnasium task `{id}`: {cause}. Run `maxent setup`, or \
                 set MAXENT_PYTHON to a Python that has Gymnasium",
                python.display()
            ))
        })?;
        let mut worker = Self {
            id: id.into(),
            subject: format!("Gymnasium task `{id}`"),
            process,
            config: config.clone(),
            timeout: *start_timeout,
            awaited: VecDeque::new(),
            arrived: Default::default(),
            loss: None,
        };
        let modules = serde_json::to_vec(&MODULES).map_err(EnvError::new)?;
        let request = worker.opening();
        worker.set_timeout(&request, *start_timeout)?;
        worker.attempt(&request, |process| process.queue(&[&modules]))?;
        worker.flush(&request)?;
        Ok(worker)
    }

    /// The request that makes its task.
    pub fn opening(&self) -> Request {
        Request::open(&self.config.env.order(&self.id, self.config.renders))
    }

    /// Sends a request that builds an environment in `slot`, and reads its JSON answer.
    pub fn build<T: DeserializeOwned>(
        &mut self,
        slot: u8,
        request: &Request,
    ) -> Result<T, EnvError> {
        self.set_timeout(request, self.config.start_timeout)?;
        let answer = self.call(slot, request)?;
        self.set_timeout(request, self.config.step_timeout)?;
        serde_json::from_slice(&answer).map_err(|cause| self.error(request, cause))
    }

    pub fn call(&mut self, slot: u8, request: &Request) -> Result<Vec<u8>, EnvError> {
        self.queue(slot, request)?;
        self.receive(slot, request)
    }

    pub fn queue(&mut self, slot: u8, request: &Request) -> Result<(), EnvError> {
        while request.bytes.len() > LONGEST_QUEUED_REQUEST && !self.awaited.is_empty() {
            self.read_reply(request)?;
        }
        self.attempt(request, |process| process.queue(&[&[slot], &request.bytes]))?;
        self.awaited.push_back(slot);
        Ok(())
    }

    /// Starts the requests so far. Waiting for a reply does so too.
    pub fn flush(&mut self, for_sake_of: &Request) -> Result<(), EnvError> {
        self.attempt(for_sake_of, Process::flush)
    }

    /// The data of the reply to `request`, which `slot` has sent.
    pub fn receive(&mut self, slot: u8, request: &Request) -> Result<Vec<u8>, EnvError> {
        let reply = loop {
            match self.arrived[usize::from(slot)].take() {
                Some(reply) => break reply,
                None => self.read_reply(request)?,
            }
        };
        match &reply[..] {
            [b'=', data @ ..] => Ok(data.into()),
            [b'!', cause @ ..] => Err(self.error(request, String::from_utf8_lossy(cause))),
            _ => Err(self.garbled(request)),
        }
    }

    fn read_reply(&mut self, for_sake_of: &Request) -> Result<(), EnvError> {
        self.flush(for_sake_of)?;
        let reply = self.attempt(for_sake_of, Process::receive)?;
        if let Some(slot) = self.awaited.pop_front() {
            self.arrived[usize::from(slot)] = Some(reply);
        }
        Ok(())
    }

    fn set_timeout(&mut self, request: &Request, timeout: Duration) -> Result<(), EnvError> {
        self.timeout = timeout;
        self.attempt(request, |process| process.set_timeout(timeout))
    }

    pub fn error(&self, request: &Request, cause: impl Display) -> EnvError {
        EnvError::new(format!("{} failed to {}: {cause}", self.subject, request.aim))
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
                format!(
                    "its Python worker gave no answer in {:?} and was killed; if the task is that \
                     slow, raise `--step-timeout` (in Rust, the timeouts of `GymConfig`)",
                    self.timeout
                )
            } else if self.config.interrupt.is_raised() {
                "it was interrupted".into()
            } else if let Some(status) = self.process.stop() {
                format!("its Python worker died ({status})")
            } else {
                format!("the link to its Python worker broke ({failure})")
            };
            self.loss.insert(self.error(request, cause)).clone()
        })
    }
}
