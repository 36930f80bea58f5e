//! Memory that is recycled within its thread, so that a steady run of updates neither asks the
//! system for it nor clears it, and finds it in this core's cache.

use std::{
    cell::RefCell,
    collections::VecDeque,
    mem,
    ops::{Deref, DerefMut},
};

const CACHE_LINE: usize = 64;
/// Enough for all networks in one update; beyond either limit, the oldest is freed.
const MOST_KEPT: usize = 256;
const MOST_KEPT_FLOATS: usize = 1 << 26;

#[derive(Default)]
struct Spare {
    buffers: VecDeque<Vec<f32>>,
    floats: usize,
}

thread_local! {
    static SPARE: RefCell<Spare> = RefCell::default();
}

/// `len` stale numbers.
pub fn take(len: usize) -> Vec<f32> {
    let recycled = SPARE.with_borrow_mut(|spare| {
        let found = spare.buffers.iter().rposition(|buffer| buffer.len() == len)?;
        spare.floats -= len;
        spare.buffers.remove(found)
    });
    recycled.unwrap_or_else(|| vec![0.0; len])
}

/// Keeps `buffer` for a later [`take`].
pub fn give_back(buffer: Vec<f32>) {
    if buffer.is_empty() {
        return;
    }
    // This fails only while the thread ends, and then the memory is simply freed.
    let _ = SPARE.try_with(|spare| {
        let spare = &mut *spare.borrow_mut();
        spare.floats += buffer.len();
        spare.buffers.push_back(buffer);
        while spare.buffers.len() > MOST_KEPT || spare.floats > MOST_KEPT_FLOATS {
            spare.floats -= spare.buffers.pop_front().map_or(0, |oldest| oldest.len());
        }
    });
}

/// Stale numbers that start on a cache line, and are given back when dropped.
#[derive(Default)]
pub struct Scratch {
    memory: Vec<f32>,
    start: usize,
    len: usize,
}

impl Scratch {
    pub fn new(len: usize) -> Self {
        if len == 0 {
            return Self::default();
        }
        let memory = take(len + CACHE_LINE / size_of::<f32>());
        let start = memory.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<f32>();
        Self { memory, start, len }
    }

    pub fn copy_of(values: &[f32]) -> Self {
        let mut copy = Self::new(values.len());
        copy.copy_from_slice(values);
        copy
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        give_back(mem::take(&mut self.memory));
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
