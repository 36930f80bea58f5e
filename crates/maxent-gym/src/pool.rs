//! Many environments of one task in few processes.

use std::{
    num::NonZero,
    sync::{Arc, Mutex, Weak},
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
    hosts: Mutex<Vec<Host>>,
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
        if let Some((worker, slot)) = self.free_slot() {
            return GymEnv::open(worker, slot);
        }
        let env = GymEnv::spawn(&self.id, &self.config)?;
        let host = env.shareable_worker().map(|worker| Host { worker, slots_taken: 1 });
        self.hosts.lock().expect("nothing panics with this lock").extend(host);
        Ok(env)
    }

    fn free_slot(&self) -> Option<(Arc<Mutex<Worker>>, u8)> {
        let mut hosts = self.hosts.lock().expect("nothing panics with this lock");
        hosts.retain(|host| host.worker.strong_count() > 0);
        if hosts.len() < thread::available_parallelism().map_or(1, NonZero::get) {
            return None;
        }
        let host = hosts.iter_mut().min_by_key(|host| host.slots_taken)?;
        let worker = host.worker.upgrade().filter(|_| host.slots_taken < MOST_SLOTS)?;
        host.slots_taken += 1;
        Some((worker, host.slots_taken - 1))
    }
}
