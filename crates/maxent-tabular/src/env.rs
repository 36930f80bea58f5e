use std::sync::Arc;

use maxent_core::{Action, ActionSpace, Env, EnvError, EnvSpec, Observation, Rng, Step};

use crate::Mdp;

/// An [`Mdp`] as a task, with one-hot states and discrete actions.
///
/// Episodes start from the MDP's initial distribution, leaving out any terminal state in it.
#[derive(Clone, Debug)]
pub struct MdpEnv {
    mdp: Arc<Mdp>,
    max_steps: usize,
    rng: Rng,
    /// `None` outside an episode.
    state: Option<usize>,
    steps: usize,
}

impl MdpEnv {
    /// A task that truncates its episodes at `max_steps` steps.
    pub fn new(mdp: Arc<Mdp>, max_steps: usize) -> Self {
        Self { mdp, max_steps, rng: Rng::new(0), state: None, steps: 0 }
    }

    /// What the agent sees in `state`: a 1 at that index, and 0 elsewhere.
    pub fn observation(&self, state: usize) -> Observation {
        let one_hot = (0..self.mdp.states()).map(|index| f32::from(index == state));
        Observation::plain(one_hot.collect::<Vec<_>>())
    }
}

impl Env for MdpEnv {
    fn spec(&self) -> EnvSpec {
        EnvSpec {
            state_dim: self.mdp.states(),
            goal_dim: 0,
            actions: ActionSpace::Discrete(self.mdp.actions()),
            max_steps: Some(self.max_steps),
        }
    }

    fn set_time_limit(&mut self, steps: usize) -> Result<bool, EnvError> {
        self.max_steps = steps;
        Ok(true)
    }

    fn reset(&mut self, seed: u64) -> Result<Observation, EnvError> {
        if self.max_steps == 0 {
            return Err(EnvError::new("`max_steps` is 0, but an episode needs at least one step"));
        }
        self.rng = Rng::new(seed);
        let starts = self.mdp.starts().map(|state| (state, self.mdp.initial()[state]));
        let state = draw(&mut self.rng, starts);
        (self.state, self.steps) = (Some(state), 0);
        Ok(self.observation(state))
    }

    fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError> {
        let action = action.discrete(self.mdp.actions())?;
        let state =
            self.state.ok_or_else(|| EnvError::new("no episode is running; reset first"))?;
        let outcomes = self.mdp.outcomes(state, action);
        let outcome = draw(&mut self.rng, outcomes.map(|outcome| (outcome, outcome.probability)));
        self.steps += 1;
        let step = Step {
            observation: self.observation(outcome.next_state),
            reward: outcome.reward as f32,
            terminated: outcome.terminated,
            truncated: self.steps >= self.max_steps,
            ..Step::default()
        };
        self.state = (!step.ends_episode()).then_some(outcome.next_state);
        Ok(step)
    }
}

/// Draws an item in proportion to its positive weight.
fn draw<T>(rng: &mut Rng, items: impl Iterator<Item = (T, f64)> + Clone) -> T {
    let mut left = rng.uniform() * items.clone().map(|(_, weight)| weight).sum::<f64>();
    let mut drawn = None;
    for (item, weight) in items {
        drawn = Some(item);
        left -= weight;
        if left < 0.0 {
            break;
        }
    }
    drawn.expect("an MDP has a start, and an outcome for every action")
}
