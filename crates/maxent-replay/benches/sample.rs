//! Times replay on Fetch-sized episodes, and prints one JSON object for each figure.
//!
//! `cargo bench -p maxent-replay [-- TRANSITIONS...]`; the default sizes are 10⁶ and 10⁷.

use std::{hint::black_box, sync::Arc, time::Instant};

use maxent_core::{
    ActionSpace, BoxedError, Density, EnvError, EnvSpec, Episode, GoalOutcome, GoalQuery, GoalRule,
    Observation, Rng, Step,
};
use maxent_density::{MixtureConfig, MixtureDensity};
use maxent_replay::{
    Mep, MepConfig, MepPer, Per, PerConfig, Replay, ReplayConfig, Selector, Uniform,
};
use serde_json::json;

const STATE: usize = 25;
const GOAL: usize = 3;
const ACTION: usize = 4;
const STEPS: usize = 50;
const BATCH: usize = 256;

fn main() -> Result<(), BoxedError> {
    let sizes = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let mut sizes = sizes.map(|size| size.parse()).collect::<Result<Vec<usize>, _>>()?;
    if sizes.is_empty() {
        sizes = vec![1_000_000, 10_000_000];
    }
    for &transitions in &sizes {
        time_batches("mep", Box::new(mep(MepConfig::default())?), transitions)?;
    }
    time_batches("uniform", Box::new(Uniform::new()), sizes[0])?;
    time_batches("per", Box::new(Per::new(PerConfig::default())?), sizes[0])?;
    let both = MepPer::new(mep(MepConfig::default())?, Per::new(PerConfig::default())?);
    time_batches("mep-per", Box::new(both), sizes[0])?;
    time_upkeep(sizes[0])
}

/// The median time of a batch with HER, and of reporting its errors if the selector wants them.
fn time_batches(
    name: &str,
    selector: Box<dyn Selector>,
    transitions: usize,
) -> Result<(), BoxedError> {
    let mut rng = Rng::new(0);
    let mut replay = filled(selector, transitions, &mut rng)?;
    // Saving waits for the refit under way, which would otherwise share the memory bus.
    replay.save(&mut std::io::sink())?;
    let errors = rng.normals(BATCH);
    let mut times = Vec::new();
    for _ in 0..5000 {
        let start = Instant::now();
        let batch = black_box(replay.sample(BATCH, Some(&mut WithinReach), &mut rng)?);
        if replay.wants_errors() {
            replay.record_errors(&batch.picks, &errors)?;
        }
        drop(batch);
        times.push(microseconds_since(start));
    }
    times.sort_by(f64::total_cmp);
    let median = times[times.len() / 2];
    let figure =
        json!({"bench": "batch", "selector": name, "transitions": transitions, "us": median});
    println!("{figure}");
    Ok(())
}

/// What MEP costs on a full buffer. Refits run without lag, so that all their work is counted.
fn time_upkeep(transitions: usize) -> Result<(), BoxedError> {
    let mut rng = Rng::new(1);
    let stored = transitions / STEPS;
    let without_lag = MepConfig { refit_lag: 0, ..MepConfig::default() };
    let uniform: Box<dyn Selector> = Box::new(Uniform::new());
    for (name, selector) in [("uniform", uniform), ("mep", Box::new(mep(without_lag)?))] {
        let mut replay = filled(selector, transitions, &mut rng)?;
        let (mut total, mut refitting, refits_before) = (0.0, 0.0, replay.stats().refits);
        for _ in 0..stored {
            let (episode, refits) = (episode(&mut rng), replay.stats().refits);
            let start = Instant::now();
            replay.insert(episode)?;
            let time = microseconds_since(start);
            total += time;
            refitting += if replay.stats().refits > refits { time } else { 0.0 };
        }
        let refits = replay.stats().refits - refits_before;
        let figure = json!({
            "bench": "insert",
            "selector": name,
            "episodes": stored,
            "us_per_episode": total / stored as f64,
            "us_per_episode_between_refits": (total - refitting) / stored as f64,
            "us_per_refit": refitting / refits.max(1) as f64,
            "refits": refits,
            "failed_refits": replay.stats().failed_refits,
        });
        println!("{figure}");
    }
    Ok(())
}

fn microseconds_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e6
}

fn mep(config: MepConfig) -> Result<Mep, BoxedError> {
    let density: Arc<dyn Density> = Arc::new(MixtureDensity::new(MixtureConfig::default())?);
    Ok(Mep::new(config, density, Rng::new(2))?)
}

fn filled(
    selector: Box<dyn Selector>,
    capacity: usize,
    rng: &mut Rng,
) -> Result<Replay, BoxedError> {
    let actions = ActionSpace::unit_box(ACTION);
    let spec = EnvSpec { state_dim: STATE, goal_dim: GOAL, actions, max_steps: Some(STEPS) };
    let config = ReplayConfig { capacity, ..ReplayConfig::default() };
    let mut replay = Replay::new(config, &spec, selector)?;
    for _ in 0..capacity.div_ceil(STEPS) {
        replay.insert(episode(rng))?;
    }
    Ok(replay)
}

/// An object that drifts from some step on in one episode out of four, and else lies still.
fn episode(rng: &mut Rng) -> Episode {
    let first = Observation::with_goals(rng.normals(STATE), rng.normals(GOAL), rng.normals(GOAL));
    let (action, drift, touched_at) = ([0.5; ACTION], rng.normals(GOAL), rng.below(4 * STEPS));
    let mut episode = Episode::start(&first, ACTION);
    let mut step = Step { observation: first, reward: -1.0, ..Step::default() };
    for t in 0..STEPS {
        if t >= touched_at {
            for (position, drift) in step.observation.achieved_goal.iter_mut().zip(&drift) {
                *position += 0.01 * (drift + rng.normal());
            }
        }
        episode.push(&action, &step);
    }
    episode
}

struct WithinReach;

impl GoalRule for WithinReach {
    fn judge(&mut self, query: GoalQuery<'_>) -> Result<GoalOutcome, EnvError> {
        let gaps = query.achieved_goal.iter().zip(query.desired_goal).map(|(a, b)| (a - b).powi(2));
        let reward = -f32::from(gaps.sum::<f32>() > 0.05 * 0.05);
        Ok(GoalOutcome { reward, terminated: false })
    }
}
