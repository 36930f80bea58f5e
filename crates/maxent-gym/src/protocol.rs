//! The bytes of requests and replies. `python/maxent_worker.py` is the other side.

use std::collections::HashMap;

use bytemuck::cast_slice;
use maxent_core::{
    Action, ActionSpace, Demonstration, EnvError, EnvSpec, Frame, GoalOutcome, GoalQuery, Layout,
    Observation, Step, floats,
};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Debug, PartialEq)]
pub struct Request {
    /// What it asks for, to follow "failed to".
    pub aim: &'static str,
    pub bytes: Vec<u8>,
}

impl Request {
    fn new(aim: &'static str, letter: u8, data: &[u8]) -> Self {
        Self { aim, bytes: [&[letter], data].concat() }
    }

    pub fn open(order: &str) -> Self {
        Self::new("start", b'O', order.as_bytes())
    }

    pub fn table(order: &str) -> Self {
        Self::new("give its transition table", b'T', order.as_bytes())
    }

    pub fn open_dataset(name: &str) -> Self {
        Self::new("open the dataset", b'D', name.as_bytes())
    }

    pub fn episode() -> Self {
        Self::new("read the dataset", b'E', &[])
    }

    pub fn write_dataset(directory: &str, episodes: &[Demonstration]) -> Self {
        let episodes = Vec::from_iter(episodes.iter().map(columns));
        Self::new("write the dataset", b'W', json!([directory, episodes]).to_string().as_bytes())
    }

    /// Opens a stand-in for a task in Rust, whose mask is a part of its state.
    pub fn stand_in(spec: &EnvSpec) -> Self {
        let actions = match spec.actions.unmasked() {
            ActionSpace::Continuous(bounds) => json!({ "box": [bounds.low(), bounds.high()] }),
            ActionSpace::Discrete(count) => json!({ "discrete": count }),
            other => json!({ "multi_discrete": other.counts() }),
        };
        let spec =
            json!({ "state_dim": spec.state_dim, "goal_dim": spec.goal_dim, "actions": actions });
        Self::open(&json!({ "id": "", "spec": spec }).to_string())
    }

    pub fn time_limit(steps: usize) -> Self {
        Self::new("set its time limit", b'L', &steps.to_le_bytes())
    }

    pub fn reset(seed: u64) -> Self {
        Self::new("reset", b'R', &seed.to_le_bytes())
    }

    pub fn render() -> Self {
        Self::new("render", b'V', &[])
    }

    pub fn numbers() -> Self {
        Self::new("give the numbers of its infos", b'N', &[])
    }

    pub fn step(action: Action<'_>, space: &ActionSpace) -> Result<Self, EnvError> {
        let mut request = Self::new("step", b'S', &[]);
        match space {
            ActionSpace::Continuous(bounds) => {
                let limits = bounds.low().iter().zip(bounds.high());
                for (value, (low, high)) in action.continuous(space.dim())?.iter().zip(limits) {
                    request.bytes.extend(value.clamp(*low, *high).to_le_bytes());
                }
            }
            ActionSpace::Discrete(count) => {
                request.bytes.extend((action.discrete(*count)? as u32).to_le_bytes());
            }
            ActionSpace::MultiDiscrete(counts) => {
                request.bytes.extend_from_slice(cast_slice(action.multi_discrete(counts)?));
            }
            ActionSpace::Masked(choices) => return Self::step(action, choices),
        }
        Ok(request)
    }

    /// Each distinct info is sent once, so that the worker decodes it once.
    pub fn judge(queries: &[GoalQuery<'_>], goal_dim: usize) -> Result<Self, EnvError> {
        let mut request = Self::new("judge goals", b'J', &(queries.len() as u32).to_le_bytes());
        let achieved = queries.iter().map(|query| query.achieved_goal);
        for goal in achieved.chain(queries.iter().map(|query| query.desired_goal)) {
            if goal.len() != goal_dim {
                let given = goal.len();
                return Err(EnvError::new(format!(
                    "expected goals of {goal_dim} numbers, got {given}"
                )));
            }
            request.bytes.extend_from_slice(cast_slice(goal));
        }
        let (mut distinct, mut places) = (Vec::new(), HashMap::new());
        for query in queries {
            let place = places.entry(query.info).or_insert_with(|| {
                distinct.push(query.info);
                distinct.len() as u32 - 1
            });
            request.bytes.extend(place.to_le_bytes());
        }
        request.bytes.extend(distinct.join(&b'\n'));
        Ok(request)
    }
}

fn columns(Demonstration { first, steps }: &Demonstration) -> Value {
    let column = |of: fn(&Step) -> Value| Value::from_iter(steps.iter().map(|(_, step)| of(step)));
    let observations = [first].into_iter().chain(steps.iter().map(|(_, step)| &step.observation));
    json!({
        "inputs": Value::from_iter(observations.map(|seen| Value::from_iter(seen.input()))),
        "actions": Vec::from_iter(steps.iter().map(|(action, _)| action)),
        "rewards": column(|step| step.reward.into()),
        "terminations": column(|step| step.terminated.into()),
        "truncations": column(|step| step.truncated.into()),
        "successes": column(|step| step.success.into()),
        "notes": column(|step| step.info[..].into()),
    })
}

/// The reply to [`Request::open`].
#[derive(Deserialize)]
pub struct Description {
    state_dim: usize,
    goal_dim: usize,
    actions: Actions,
    masked: bool,
    max_steps: Option<usize>,
    #[serde(flatten)]
    pub traits: Traits,
}

/// What there is to know of a task besides its spec.
#[derive(Debug, Deserialize)]
pub struct Traits {
    pub layout: Layout,
    pub objection: Option<String>,
    /// Whether it has `compute_reward`.
    pub has_rule: bool,
    pub live_state: Option<String>,
    /// Whether it has a `compute_terminated` that looks at its arguments.
    pub knows_terminations: bool,
    /// Whether its environments may share a process.
    pub shareable: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Actions {
    /// The lower and the upper corner, as text because JSON has no infinity.
    Box([Vec<String>; 2]),
    Discrete(usize),
    MultiDiscrete(Vec<usize>),
}

impl Description {
    pub fn into_parts(self) -> Result<(EnvSpec, Traits), EnvError> {
        let Self { state_dim, goal_dim, actions, masked, max_steps, traits } = self;
        let actions = match actions {
            Actions::Discrete(count) => ActionSpace::Discrete(count),
            Actions::MultiDiscrete(counts) => ActionSpace::MultiDiscrete(counts),
            Actions::Box(corners) => {
                let [low, high] = corners.map(|corner| -> Result<Vec<f32>, _> {
                    corner.iter().map(|limit| limit.parse().map_err(EnvError::new)).collect()
                });
                ActionSpace::bounded(low?, high?)?
            }
        };
        let actions = if masked { actions.masked() } else { actions };
        Ok((EnvSpec { state_dim, goal_dim, actions, max_steps }, traits))
    }
}

/// The observation at the start of `reply`, and what follows it.
pub fn read_observation<'a>(reply: &'a [u8], spec: &EnvSpec) -> Option<(Observation, &'a [u8])> {
    let mut rest = reply;
    let mut take = |count: usize| floats::from_bytes(rest.split_off(..4 * count)?);
    let (state, achieved) = (take(spec.state_dim)?, take(spec.goal_dim)?);
    let observation = Observation::with_goals(state, achieved, take(spec.goal_dim)?);
    Some((observation, rest))
}

/// Also says whether an `info` of the episode has held a number.
pub fn read_step(reply: &[u8], spec: &EnvSpec) -> Option<(Step, bool)> {
    let (reward, rest) = reply.split_first_chunk()?;
    let (&[terminated, truncated, success, has_numbers], rest) = rest.split_first_chunk()?;
    let (observation, info) = read_observation(rest, spec)?;
    let step = Step {
        observation,
        reward: f32::from_le_bytes(*reward),
        terminated: terminated == 1,
        truncated: truncated == 1,
        success: (success < 2).then_some(success == 1),
        info: info.into(),
    };
    Some((step, has_numbers == 1))
}

pub fn read_episode(reply: &[u8], spec: &EnvSpec) -> Option<Demonstration> {
    let (first, mut rest) = read_observation(reply, spec)?;
    let mut episode = Demonstration::start(first);
    while !rest.is_empty() {
        let action = floats::from_bytes(rest.split_off(..4 * spec.actions.dim())?)?;
        let length = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?);
        episode.steps.push((action, read_step(rest.split_off(..length as usize)?, spec)?.0));
    }
    Some(episode)
}

pub fn read_frame(reply: &[u8]) -> Option<Frame> {
    let (per_second, rest) = reply.split_first_chunk()?;
    let (height, rest) = rest.split_first_chunk()?;
    let (width, rgb) = rest.split_first_chunk()?;
    let [height, width] = [height, width].map(|side| u32::from_le_bytes(*side) as usize);
    Some(Frame { width, height, rgb: rgb.into(), per_second: f64::from_le_bytes(*per_second) })
}

pub fn read_outcomes(reply: &[u8], count: usize) -> Option<Vec<GoalOutcome>> {
    let (rewards, endings) = reply.split_at_checked(4 * count)?;
    let pairs = floats::from_bytes(rewards)?.into_iter().zip(endings);
    let outcomes = pairs.map(|(reward, &ended)| GoalOutcome { reward, terminated: ended == 1 });
    (endings.len() == count).then(|| outcomes.collect())
}
