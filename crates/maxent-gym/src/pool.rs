//! Many environments of one task in few processes.

use std::{
    mem,
    num::NonZero,
    sync::{Arc, Mutex, MutexGuard, Weak},
    thread,
};

use maxent_core::EnvError;

use crate::{
    GymConfig, GymEnv,
    worker::{MOST_SLOTS, Worker},
};

/// Starts environments of one task. Once there is a worker for each core, the tasks of Gymnasium
/// and Gymnasium-Robotics share those workers, which saves memory, start-up time and switching.
///
/// Any other task may keep global state, such as NumPy's generator, so each of its environments
/// gets a worker of its own. Results are the same either way.
#[derive(Debug)]
pub struct GymPool {
    id: String,
    config: GymConfig,
    hosts: Mutex<Hosts>,
}

#[derive(Debug, Default)]
struct Hosts {
    running: Vec<Host>,
    starting: usize,
    /// Nearly every use needs a second worker, so it imports Gymnasium beside the first.
    spare: Option<Worker>,
    has_begun: bool,
}

#[derive(Debug)]
struct Host {
    /// A worker ends with its last environment.
    worker: Weak<Mutex<Worker>>,
    slots_taken: u8,
}

impl GymPool {
    /// A pool for `id`, as [`GymEnv::spawn`] takes it. Nothing is started yet.
    pub fn new(id: impl Into<String>, config: GymConfig) -> Self {
        Self { id: id.into(), config, hosts: Mutex::default() }
    }

    /// Starts one more environment.
    pub fn spawn(&self) -> Result<GymEnv, EnvError> {
        let mut hosts = self.hosts();
        if let Some((worker, slot)) = hosts.free_slot() {
            drop(hosts);
            return GymEnv::open(worker, slot);
        }
        hosts.starting += 1;
        let start = || Worker::start(&self.id, &self.config);
        let worker = hosts.spare.take().map_or_else(start, Ok);
        if !mem::replace(&mut hosts.has_begun, true) && cores() > 1 {
            hosts.spare = start().ok();
        }
        drop(hosts);
        let env = worker.and_then(|worker| GymEnv::open(Arc::new(Mutex::new(worker)), 0));
        let worker = env.as_ref().ok().and_then(GymEnv::shareable_worker);
        let mut hosts = self.hosts();
        hosts.starting -= 1;
        hosts.running.extend(worker.map(|worker| Host { worker, slots_taken: 1 }));
        env
    }

    fn hosts(&self) -> MutexGuard<'_, Hosts> {
        self.hosts.lock().expect("nothing panics with this lock")
    }
}

impl Hosts {
    fn free_slot(&mut self) -> Option<(Arc<Mutex<Worker>>, u8)> {
        self.running.retain(|host| host.worker.strong_count() > 0);
        if self.running.len() + self.starting < cores() {
            return None;
        }
        let host = self.running.iter_mut().min_by_key(|host| host.slots_taken)?;
        let worker = host.worker.upgrade().filter(|_| host.slots_taken < MOST_SLOTS)?;
        host.slots_taken += 1;
        Some((worker, host.slots_taken - 1))
    }
}

fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}
