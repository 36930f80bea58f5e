use std::{
    process::ExitCode,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
};

use anyhow::Result;
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag,
};

/// Hears Ctrl-C and SIGTERM, so that a run can save itself first. A second Ctrl-C ends the process
/// at once.
pub struct Interrupt(Arc<AtomicUsize>);

impl Interrupt {
    pub fn listen() -> Result<Self> {
        let (heard, pressed) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicBool::new(false)));
        flag::register_conditional_default(SIGINT, pressed.clone())?;
        flag::register(SIGINT, pressed)?;
        for signal in [SIGINT, SIGTERM] {
            flag::register_usize(signal, heard.clone(), signal as usize)?;
        }
        Ok(Self(heard))
    }

    /// The code that shells expect after the signal heard, if there was one.
    pub fn exit_code(&self) -> Option<ExitCode> {
        let signal = self.0.load(Ordering::Relaxed);
        (signal > 0).then(|| ExitCode::from(128 + signal as u8))
    }
}
