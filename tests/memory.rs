//! A run's memory, counted by the allocator. It is a program of its own so that nothing else counts.

#[path = "../crates/maxent-replay/tests/counting/mod.rs"]
mod counting;

use std::sync::atomic::Ordering::Relaxed;

use counting::{LIVE, PEAK};
use maxent::{Backend, Trainer};

#[test]
fn memory_is_flat_once_replay_is_full_and_saving_copies_none_of_it() {
    const CAPACITY: usize = 300_000;
    let task = maxent::task("push").unwrap();
    let spec = task.spec().clone();
    let mut config = maxent::preset(&task);
    config
        .apply_toml("hidden = [16]\nbatch = 16\nenvs = 10\nupdates_per_step = 0.02\neval.every = 0")
        .unwrap();
    (config.capacity, config.steps) = (CAPACITY, 2_000_000);
    let empty = LIVE.load(Relaxed);
    let mut trainer = Trainer::new(task, config, &Backend::Cpu.device().unwrap()).unwrap();
    // The least over a stretch, since a refit on another thread comes and goes.
    let mut live_by = |steps: usize| {
        let mut least = usize::MAX;
        while trainer.steps() < steps as u64 {
            trainer.step().unwrap();
            if trainer.steps() + 50_000 > steps as u64 {
                least = least.min(LIVE.load(Relaxed));
            }
        }
        (least - empty) as f64
    };
    let (full, later) = (live_by(CAPACITY + 100_000), live_by(CAPACITY + 1_100_000));
    assert!(later < 1.01 * full, "{full} bytes grew to {later}");

    // A step's raw data is its observation with both goals, its action and its reward.
    let raw = (CAPACITY * (spec.input_dim() + spec.actions.dim() + 1) * size_of::<f32>()) as f64;
    assert!(full < 1.2 * raw, "{full} bytes for {raw} of data");

    PEAK.store(0, Relaxed);
    trainer.save(tempfile::tempdir().unwrap().path().join("saved")).unwrap();
    let peak = (PEAK.load(Relaxed) - empty) as f64;
    assert!(peak < 1.25 * full, "saving took {peak} bytes for {full}");
}
