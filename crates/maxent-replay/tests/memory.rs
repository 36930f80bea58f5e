//! Counts heap bytes, so it has a process to itself.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use maxent_core::{ActionSpace, EnvSpec, Episode, Observation, Rng, Step};
use maxent_density::{MixtureConfig, MixtureDensity};
use maxent_replay::{Mep, MepConfig, Per, PerConfig, Replay, ReplayConfig, Selector};

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: it passes every call on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(LIVE.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_full_buffer_stays_near_its_raw_size_and_saving_does_not_copy_it() {
    let (capacity, actions) = (100_000, ActionSpace::unit_box(4));
    let spec = EnvSpec { state_dim: 25, goal_dim: 3, actions, max_steps: Some(50) };
    // The state, the achieved goal, the action and the reward of each step.
    let raw = (capacity * (25 + 3 + 4 + 1) * size_of::<f32>()) as f64;
    let density = Arc::new(MixtureDensity::new(MixtureConfig::default()).unwrap());
    let selectors: [Box<dyn Selector>; 2] = [
        Box::new(Mep::new(MepConfig::default(), density, Rng::new(0)).unwrap()),
        Box::new(Per::new(PerConfig::default()).unwrap()),
    ];
    for selector in selectors {
        let before = LIVE.load(Relaxed);
        let config = ReplayConfig { capacity, ..ReplayConfig::default() };
        let mut replay = Replay::new(config, &spec, selector).unwrap();
        let observation = Observation::with_goals([0.0; 25], [0.0; 3], [1.0; 3]);
        let step = Step { observation, ..Step::default() };
        let mut sizes = Vec::new();
        for _ in 0..4 {
            for _ in 0..capacity / 50 {
                let mut episode = Episode::start(&step.observation, 4);
                (0..50).for_each(|_| episode.push(&[0.0; 4], &step));
                replay.insert(episode).unwrap();
            }
            PEAK.store(0, Relaxed);
            replay.save(&mut std::io::sink()).unwrap();
            let [size, peak] = [&LIVE, &PEAK].map(|bytes| (bytes.load(Relaxed) - before) as f64);
            assert!(size < 1.12 * raw && peak < 1.3 * raw, "{} and {}", size / raw, peak / raw);
            sizes.push(size);
        }
        assert!((sizes[3] - sizes[1]).abs() < 0.01 * raw, "{sizes:?}");
    }
}
