//! A goal task on a line. An input is `[tag, time, achieved goal, desired goal]`.

use std::sync::Arc;

use maxent_core::{
    ActionSpace, EnvError, EnvSpec, Episode, GoalOutcome, GoalQuery, GoalRule, Observation, Rng,
    Step,
};
use maxent_density::{MixtureConfig, MixtureDensity};
use maxent_replay::{
    Batch, HerConfig, HerStrategy, Mep, MepConfig, Per, PerConfig, Replay, ReplayConfig, Selector,
    Uniform,
};

pub fn spec() -> EnvSpec {
    EnvSpec { state_dim: 2, goal_dim: 1, actions: ActionSpace::unit_box(1), max_steps: None }
}

/// An episode through `positions` that asks for the goal 1000 + `tag`, and pays t + 1 for step t.
/// `edit` may change each step.
pub fn edited(tag: usize, positions: &[f32], mut edit: impl FnMut(usize, &mut Step)) -> Episode {
    let observe = |t: usize| {
        Observation::with_goals([tag as f32, t as f32], [positions[t]], [1000.0 + tag as f32])
    };
    let mut episode = Episode::start(&observe(0), 1);
    for t in 0..positions.len() - 1 {
        let mut step =
            Step { observation: observe(t + 1), reward: t as f32 + 1.0, ..Step::default() };
        edit(t, &mut step);
        episode.push(&[t as f32 / 64.0], &step);
    }
    episode
}

pub fn through(tag: usize, positions: &[f32]) -> Episode {
    edited(tag, positions, |_, _| {})
}

/// An episode whose position is 100 × `tag` + the time.
pub fn counting(tag: usize, steps: usize) -> Episode {
    through(tag, &(0..=steps).map(|t| (100 * tag + t) as f32).collect::<Vec<_>>())
}

/// Pays 0 at or past the goal and −1 before it, less half of each byte of the step's info.
#[derive(Default)]
pub struct Reach {
    pub ends_on_success: bool,
    /// The size of each call.
    pub calls: Vec<usize>,
}

impl Reach {
    pub fn ending() -> Self {
        Self { ends_on_success: true, ..Self::default() }
    }
}

impl GoalRule for Reach {
    fn judge(&mut self, query: GoalQuery<'_>) -> Result<GoalOutcome, EnvError> {
        let success = query.achieved_goal[0] >= query.desired_goal[0];
        let cost: f32 = query.info.iter().map(|&hits| 0.5 * f32::from(hits)).sum();
        let reward = f32::from(success) - 1.0 - cost;
        Ok(GoalOutcome { reward, terminated: success && self.ends_on_success })
    }

    fn judge_all(&mut self, queries: &[GoalQuery<'_>]) -> Result<Vec<GoalOutcome>, EnvError> {
        self.calls.push(queries.len());
        queries.iter().map(|query| self.judge(*query)).collect()
    }
}

/// γ = 0.9, with every sample relabelled by `strategy`.
pub fn config(capacity: usize, n_step: usize, strategy: HerStrategy) -> ReplayConfig {
    let her = HerConfig { strategy, hindsight_share: 1.0, task_goal_share: 0.0 };
    ReplayConfig { capacity, gamma: 0.9, n_step, her }
}

pub fn filled(
    config: ReplayConfig,
    selector: impl Selector + 'static,
    episodes: impl IntoIterator<Item = Episode>,
) -> Replay {
    let mut replay = Replay::new(config, &spec(), Box::new(selector)).unwrap();
    episodes.into_iter().for_each(|episode| replay.insert(episode).unwrap());
    replay
}

pub fn uniform(config: ReplayConfig, episodes: impl IntoIterator<Item = Episode>) -> Replay {
    filled(config, Uniform::new(), episodes)
}

pub fn mixture_mep(config: MepConfig) -> Mep {
    let density = MixtureDensity::new(MixtureConfig::default()).unwrap();
    Mep::new(config, Arc::new(density), Rng::new(7)).unwrap()
}

pub fn default_per() -> Per {
    Per::new(PerConfig::default()).unwrap()
}

pub fn draw(replay: &mut Replay, size: usize) -> Batch {
    replay.sample(size, Some(&mut Reach::default()), &mut Rng::new(0)).unwrap()
}

/// One row of a batch.
#[derive(Debug)]
pub struct Sample {
    pub tag: usize,
    pub t: usize,
    pub goal: f32,
    pub next: [f32; 4],
    pub sum: f32,
    pub discount: f32,
}

pub fn samples(replay: &mut Replay, rule: &mut Reach) -> Vec<Sample> {
    let batch = replay.sample(2000, Some(rule), &mut Rng::new(0)).unwrap();
    let sample = |row: usize| {
        let [tag, t, _, goal] = batch.inputs.as_chunks().0[row];
        assert_eq!(batch.actions[row], t / 64.0);
        assert_eq!((batch.picks[row].episode, batch.picks[row].step), (tag as u64, t as usize));
        let (next, sum) = (batch.next_inputs.as_chunks().0[row], batch.returns[row]);
        Sample { tag: tag as usize, t: t as usize, goal, next, sum, discount: batch.discounts[row] }
    };
    (0..batch.len()).map(sample).collect()
}

/// The distinct values, in order, that `part` takes on the samples of step `t` of episode `tag`.
pub fn seen<T: PartialOrd>(all: &[Sample], tag: usize, t: usize, part: fn(&Sample) -> T) -> Vec<T> {
    let mut values: Vec<T> = all.iter().filter(|s| (s.tag, s.t) == (tag, t)).map(part).collect();
    values.sort_by(|left, right| left.partial_cmp(right).unwrap());
    values.dedup();
    values
}

/// Holds a count to within 4.5 standard errors.
#[track_caller]
pub fn assert_share(count: usize, draws: usize, expected: f64) {
    let error = (expected * (1.0 - expected) / draws as f64).sqrt();
    let share = count as f64 / draws as f64;
    assert!((share - expected).abs() <= 4.5 * error, "a share of {share}, not {expected}");
}

/// Checks that each stored step is drawn as often as `priorities` says.
#[track_caller]
pub fn assert_draws_follow_priorities(replay: &mut Replay) {
    let picks = draw(replay, 40_000).picks;
    let stored = replay.store().ids().zip(replay.episodes()).zip(replay.priorities());
    for ((id, episode), priority) in stored {
        for step in 0..episode.len() {
            let count = picks.iter().filter(|pick| (pick.episode, pick.step) == (id, step)).count();
            assert_share(count, picks.len(), priority / replay.len() as f64);
        }
    }
}

#[track_caller]
pub fn assert_close(actual: &[f64], expected: &[f64]) {
    let close = actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5);
    assert!(close && actual.len() == expected.len(), "{actual:?} is not {expected:?}");
}
