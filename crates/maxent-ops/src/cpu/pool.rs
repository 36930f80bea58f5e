//! Helper threads for jobs of a few microseconds, less than it takes to wake a sleeping thread.
//!
//! The caller offers each helper a share of the job, does its own share, then takes back every
//! share that no helper has started. So a helper that has lost its core to another process costs
//! nothing, and one that finds no work yields its core and soon sleeps.

use std::{
    cell::Cell,
    hint,
    num::NonZero,
    panic::{self, AssertUnwindSafe},
    ptr,
    sync::{
        LazyLock, Mutex,
        atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicUsize, Ordering::*},
    },
    thread::{self, Thread},
    time::{Duration, Instant},
};

const IDLE: u8 = 0;
const OFFERED: u8 = 1;
const TAKEN: u8 = 2;

const SPINS_BEFORE_YIELDING: u32 = 1000;
const WAIT_BEFORE_SLEEPING: Duration = Duration::from_micros(200);

static THREAD_LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);
static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));
static HELPERS: Mutex<Vec<Helper>> = Mutex::new(Vec::new());

thread_local! {
    static LAST_JOB: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Limits how many threads the CPU kernels use, from one for each core. Results stay the same.
pub fn limit_threads(threads: NonZero<usize>) {
    THREAD_LIMIT.store(threads.get(), Relaxed);
}

/// Runs `work` on every task, on several threads where they are free.
///
/// A task keeps to one thread from call to call where it can, so its data stays in that cache.
pub fn for_each<T: Send>(tasks: &mut [T], work: impl Fn(&mut T) + Sync) {
    let threads = tasks.len().min(*CORES).min(THREAD_LIMIT.load(Relaxed));
    if threads < 2 {
        return tasks.iter_mut().for_each(work);
    }
    let shares: Vec<_> = tasks.chunks_mut(tasks.len().div_ceil(threads)).map(Mutex::new).collect();
    run(shares.len(), &|share| {
        shares[share].lock().expect("a share runs once").iter_mut().for_each(&work);
    });
    LAST_JOB.set(Some(Instant::now()));
}

/// [`for_each`], for tasks that are not worth waking a helper, which may take a simulator's core. They
/// are shared only close upon this thread's last job.
pub fn for_each_short<T: Send>(tasks: &mut [T], work: impl Fn(&mut T) + Sync) {
    if LAST_JOB.get().is_some_and(|ended| ended.elapsed() < WAIT_BEFORE_SLEEPING) {
        return for_each(tasks, work);
    }
    tasks.iter_mut().for_each(work);
    LAST_JOB.set(Some(Instant::now()));
}

/// Runs `work`, which fills the cores by itself, with the helpers kept from all kernels.
pub fn unshared<T>(work: impl FnOnce() -> T) -> T {
    let _kept = HELPERS.try_lock();
    work()
}

struct Job<'a> {
    share: &'a (dyn Fn(usize) + Sync),
    panicked: AtomicBool,
}

impl Job<'_> {
    /// Never unwinds, as other threads may still be using the job.
    fn run(&self, share: usize) {
        if panic::catch_unwind(AssertUnwindSafe(|| (self.share)(share))).is_err() {
            self.panicked.store(true, Relaxed);
        }
    }
}

#[derive(Default)]
#[repr(align(128))]
struct Mailbox {
    state: AtomicU8,
    job: AtomicPtr<Job<'static>>,
}

struct Helper {
    mailbox: &'static Mailbox,
    thread: Thread,
}

fn run(shares: usize, share: &(dyn Fn(usize) + Sync)) {
    // Another trainer in this process may have the helpers; then this one works alone.
    let Ok(mut helpers) = HELPERS.try_lock() else {
        return (0..shares).for_each(share);
    };
    while helpers.len() + 1 < shares {
        let Some(helper) = Helper::spawn(helpers.len() + 1) else { break };
        helpers.push(helper);
    }
    let job = Job { share, panicked: AtomicBool::new(false) };
    let asked = &helpers[..helpers.len().min(shares - 1)];
    for helper in asked {
        helper.mailbox.job.store(ptr::from_ref(&job).cast_mut().cast(), Relaxed);
        helper.mailbox.state.store(OFFERED, Release);
        helper.thread.unpark();
    }
    for share in [0].into_iter().chain(asked.len() + 1..shares) {
        job.run(share);
    }
    for (index, helper) in asked.iter().enumerate() {
        if helper.mailbox.state.compare_exchange(OFFERED, IDLE, Acquire, Relaxed).is_ok() {
            job.run(index + 1);
        }
    }
    for helper in asked {
        wait_for(&helper.mailbox.state, IDLE, thread::yield_now);
    }
    drop(helpers);
    assert!(!job.panicked.into_inner(), "a CPU kernel panicked");
}

impl Helper {
    fn spawn(share: usize) -> Option<Self> {
        let mailbox: &Mailbox = Box::leak(Box::default());
        let serve = move || {
            loop {
                wait_for(&mailbox.state, OFFERED, thread::park);
                if mailbox.state.compare_exchange(OFFERED, TAKEN, Acquire, Relaxed).is_ok() {
                    // SAFETY: `run` stored the job before offering it, and neither returns nor
                    // unwinds while this mailbox is TAKEN.
                    unsafe { &*mailbox.job.load(Relaxed) }.run(share);
                    mailbox.state.store(IDLE, Release);
                }
            }
        };
        let handle = thread::Builder::new().name(format!("maxent-{share}")).spawn(serve).ok()?;
        Some(Self { mailbox, thread: handle.thread().clone() })
    }
}

/// Spins, then yields, then calls `rest`, until `state` is `wanted`.
fn wait_for(state: &AtomicU8, wanted: u8, rest: fn()) {
    for _ in 0..SPINS_BEFORE_YIELDING {
        if state.load(Acquire) == wanted {
            return;
        }
        hint::spin_loop();
    }
    let mut since = Instant::now();
    while state.load(Acquire) != wanted {
        if since.elapsed() < WAIT_BEFORE_SLEEPING {
            thread::yield_now();
        } else {
            rest();
            since = Instant::now();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_task_runs_once_also_from_competing_callers() {
        thread::scope(|scope| {
            for count in [1, 2, 7] {
                scope.spawn(move || {
                    let mut tasks = vec![0; count];
                    for _ in 0..20_000 {
                        for_each(&mut tasks, |runs| *runs += 1);
                    }
                    assert_eq!(tasks, vec![20_000; count]);
                });
            }
        });
    }

    #[test]
    fn a_panic_reaches_the_caller_and_leaves_the_pool_working() {
        assert!(
            panic::catch_unwind(|| for_each(&mut [0, 1], |task| assert_eq!(*task, 0))).is_err()
        );
        let mut tasks = [1, 2];
        for_each(&mut tasks, |task| *task *= 2);
        assert_eq!(tasks, [2, 4]);
    }
}
