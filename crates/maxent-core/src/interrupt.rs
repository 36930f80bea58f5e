use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

/// A request to leave long work early, which its clones share. Raise it from any thread.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// Makes the request. It cannot be taken back.
    pub fn raise(&self) {
        self.0.store(true, Relaxed);
    }

    /// Whether the request has been made.
    pub fn is_raised(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// Its flag, for a signal handler to set.
    pub fn flag(&self) -> Arc<AtomicBool> {
        self.0.clone()
    }
}

impl PartialEq for Interrupt {
    fn eq(&self, other: &Self) -> bool {
        self.is_raised() == other.is_raised()
    }
}
