//! What a command takes from the machine that it runs on: tasks, devices and signals.

use std::{
    num::NonZero,
    process::ExitCode,
    sync::{
        Arc, Once,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
};

use anyhow::Result;
use maxent::{Adapter, Backend, Device, Task, core::Interrupt, gym::GymConfig};
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag,
};

use crate::{args::MachineArgs, output::note};

pub struct Machine {
    pub threads: Option<NonZero<usize>>,
    pub gym: GymConfig,
    adapter: Option<String>,
    named_adapter: Once,
    signal: Arc<AtomicUsize>,
}

impl Machine {
    pub fn new(MachineArgs { threads, step_timeout, adapter }: MachineArgs) -> Self {
        threads.into_iter().for_each(maxent::ops::limit_threads);
        let mut gym = GymConfig::default();
        gym.step_timeout = step_timeout.unwrap_or(gym.step_timeout);
        gym.start_timeout = gym.start_timeout.max(gym.step_timeout);
        Self { threads, gym, adapter, named_adapter: Once::new(), signal: Arc::default() }
    }

    pub fn task(&self, name: &str) -> Result<Task> {
        Ok(maxent::task_with(name, self.gym.clone())?)
    }

    pub fn device(&self, backend: Backend) -> Result<Device> {
        if backend != Backend::Wgpu {
            return Ok(backend.device()?);
        }
        let (device, adapter) = Adapter::open(self.adapter.as_deref())?;
        self.named_adapter.call_once(|| {
            note(format_args!("GPU: {adapter}; `maxent adapters` lists those for --adapter"));
            if adapter.is_software {
                note("note: that is a software driver and no real GPU; --device cpu is far faster");
            }
        });
        Ok(device)
    }

    /// From now on, Ctrl-C and SIGTERM raise the [`interrupt`](Self::interrupt), so that a run can
    /// save itself first. A second Ctrl-C ends the process at once.
    pub fn listen(&self) -> Result<()> {
        let pressed = Arc::new(AtomicBool::new(false));
        flag::register_conditional_default(SIGINT, pressed.clone())?;
        flag::register(SIGINT, pressed)?;
        for signal in [SIGINT, SIGTERM] {
            flag::register_usize(signal, self.signal.clone(), signal as usize)?;
            flag::register(signal, self.interrupt().flag())?;
        }
        Ok(())
    }

    pub fn interrupt(&self) -> &Interrupt {
        &self.gym.interrupt
    }

    /// The code that shells expect after the signal heard, if there was one.
    pub fn exit_code(&self) -> Option<ExitCode> {
        let signal = self.signal.load(Ordering::Relaxed);
        (signal > 0).then(|| ExitCode::from(128 + signal as u8))
    }
}
