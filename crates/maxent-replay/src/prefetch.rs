//! A batch reads a few thousand scattered cache lines. Asking for all that one pass needs before
//! reading any lets their trips to memory overlap.

const CACHE_LINE: usize = 64;
/// Past this many bytes the processor's own prefetcher has seen the pattern.
const LONGEST_USEFUL: usize = 8 * CACHE_LINE;

/// Starts loading `value` into the cache, without waiting for it.
#[inline(always)]
pub(crate) fn prefetch<T: ?Sized>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    let last = size_of_val(value).min(LONGEST_USEFUL).saturating_sub(1);
    // The count depends on the size alone, not on the alignment, so that the branch is predictable.
    for line in 0..last.div_ceil(CACHE_LINE) {
        prefetch_line(start.wrapping_add(line * CACHE_LINE));
    }
    prefetch_line(start.wrapping_add(last));
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn prefetch_line(address: *const u8) {
    use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
    // SAFETY: every x86-64 processor has SSE, and a prefetch never faults.
    unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn prefetch_line(_address: *const u8) {}
