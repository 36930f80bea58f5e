//! Counts heap bytes, so it has a process to itself.

mod counting;

use std::sync::{Arc, atomic::Ordering::Relaxed};

use counting::{LIVE, PEAK};
use maxent_core::{ActionSpace, EnvSpec, Episode, Observation, Rng, Step};
use maxent_density::{MixtureConfig, MixtureDensity};
use maxent_replay::{Mep, MepConfig, Per, PerConfig, Replay, ReplayConfig, Selector};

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
