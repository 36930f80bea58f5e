//! Times one refit, that is a fit and the scores of all trajectories, on features from a file.
//!
//! `benches/compare.py refit` writes the file, as f32 `[trajectories, 6, 3]`, and runs this on it.

use std::{hint::black_box, time::Instant};

use maxent_core::{BoxedError, Density, Episode, Observation, Rng, Step, floats};
use maxent_density::{MixtureConfig, MixtureDensity};

const POINTS: usize = 6;
const DIM: usize = 3;
const REPEATS: u32 = 5;

fn main() -> Result<(), BoxedError> {
    let Some(path) = std::env::args().skip(1).find(|word| word != "--bench") else {
        eprintln!("skipped: run `python benches/compare.py refit`");
        return Ok(());
    };
    let features = floats::from_bytes(&std::fs::read(path)?).ok_or("the file is cut off")?;
    let episodes: Vec<_> = features.as_chunks().0.iter().map(episode).collect();
    let episodes: Vec<_> = episodes.iter().collect();
    for max_fit_episodes in [MixtureConfig::default().max_fit_episodes, episodes.len()] {
        let density =
            MixtureDensity::new(MixtureConfig { max_fit_episodes, ..MixtureConfig::paper() })?;
        let started = Instant::now();
        for seed in 0..REPEATS {
            let parameters = density.fit(&episodes, &mut Rng::new(seed.into()))?;
            black_box(density.log_densities(&parameters, &episodes));
        }
        let ms = (started.elapsed() / REPEATS).as_secs_f64() * 1e3;
        println!("{}", serde_json::json!({"fitted": max_fit_episodes, "ms": ms}));
    }
    Ok(())
}

fn episode(points: &[f32; POINTS * DIM]) -> Episode {
    let observe = |point: &[f32]| Observation::with_goals([], point, [0.0; DIM]);
    let mut episode = Episode::start(&observe(&points[..DIM]), 1);
    for point in points[DIM..].chunks(DIM) {
        episode.push(&[0.0], &Step { observation: observe(point), ..Step::default() });
    }
    episode
}
