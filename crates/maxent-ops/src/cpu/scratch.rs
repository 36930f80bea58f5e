use std::{
    cell::RefCell,
    mem,
    ops::{Deref, DerefMut},
};

/// Enough for the blocks of all networks in one update.
const KEPT_PER_THREAD: usize = 256;
const CACHE_LINE: usize = 64;

thread_local! {
    static SPARE: RefCell<Vec<Vec<f32>>> = const { RefCell::new(Vec::new()) };
}

/// Working memory that starts on a cache line and holds stale numbers. It is recycled within its
/// thread, so a steady run of updates neither allocates nor clears it.
#[derive(Default)]
pub struct Scratch {
    memory: Vec<f32>,
    start: usize,
    len: usize,
}

impl Scratch {
    pub fn new(len: usize) -> Self {
        let padded = len + CACHE_LINE / size_of::<f32>();
        let recycled = SPARE.with_borrow_mut(|spare| {
            spare.iter().rposition(|memory| memory.len() == padded).map(|found| spare.remove(found))
        });
        let memory = recycled.unwrap_or_else(|| vec![0.0; padded]);
        let start = memory.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<f32>();
        Self { memory, start, len }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if self.memory.is_empty() {
            return;
        }
        // This fails only while the thread ends, and then the memory is simply freed.
        let _ = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            if spare.len() == KEPT_PER_THREAD {
                spare.remove(0);
            }
            spare.push(mem::take(&mut self.memory));
        });
    }
}

impl Deref for Scratch {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.memory[self.start..][..self.len]
    }
}

impl DerefMut for Scratch {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.memory[self.start..][..self.len]
    }
}
