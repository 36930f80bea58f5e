//! Ctrl-C and SIGTERM, which let a run save itself.

use std::{
    process::ExitCode,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
};

use anyhow::Result;
use maxent::Lab;
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag,
};

/// The last signal heard.
pub struct Signals(Arc<AtomicUsize>);

impl Signals {
    /// From now on, both raise the lab's interrupt. A second Ctrl-C ends the process at once.
    pub fn listen(lab: &Lab) -> Result<Self> {
        let (pressed, heard) = (Arc::new(AtomicBool::new(false)), Arc::<AtomicUsize>::default());
        flag::register_conditional_default(SIGINT, pressed.clone())?;
        flag::register(SIGINT, pressed)?;
        for signal in [SIGINT, SIGTERM] {
            flag::register_usize(signal, heard.clone(), signal as usize)?;
            flag::register(signal, lab.interrupt().flag())?;
        }
        Ok(Self(heard))
    }

    /// The code that shells expect after the signal heard, if there was one.
    pub fn exit_code(&self) -> Option<ExitCode> {
        let signal = self.0.load(Ordering::Relaxed);
        (signal > 0).then(|| ExitCode::from(128 + signal as u8))
    }
}
