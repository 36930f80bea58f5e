use maxent_core::{
    Action, ActionSpace, Env, EnvError, EnvSpec, Frame, GoalRule, Layout, Observation, Shape, Step,
};

/// An environment whose state is given in the order of `layout`.
pub struct Reordered {
    pub env: Box<dyn Env>,
    /// The length of its own state.
    pub own_dim: usize,
    /// Where each number lies in the environment's own state.
    pub places: Vec<usize>,
    pub layout: Layout,
    /// Without their mask, if `places` leaves that out.
    pub actions: ActionSpace,
}

/// A state of another size than `own_dim` is left for the caller's check to name.
pub fn reorder(state: &mut Vec<f32>, places: &[usize], own_dim: usize) {
    if state.len() == own_dim {
        *state = places.iter().map(|&place| state[place]).collect();
    }
}

impl Reordered {
    fn reorder(&self, mut observation: Observation) -> Observation {
        reorder(&mut observation.state, &self.places, self.own_dim);
        observation
    }
}

impl Env for Reordered {
    fn spec(&self) -> EnvSpec {
        EnvSpec { state_dim: self.places.len(), actions: self.actions.clone(), ..self.env.spec() }
    }

    fn reset(&mut self, seed: u64) -> Result<Observation, EnvError> {
        let observation = self.env.reset(seed)?;
        Ok(self.reorder(observation))
    }

    fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError> {
        let step = self.env.step(action)?;
        Ok(Step { observation: self.reorder(step.observation), ..step })
    }

    fn goal_rule(&mut self) -> Option<&mut dyn GoalRule> {
        self.env.goal_rule()
    }

    fn layout(&self) -> Option<Layout> {
        Some(self.layout.clone())
    }

    fn set_time_limit(&mut self, steps: usize) -> Result<bool, EnvError> {
        self.env.set_time_limit(steps)
    }

    fn objection(&self) -> Option<String> {
        self.env.objection()
    }

    fn announce_reset(&mut self, seed: u64) -> Result<(), EnvError> {
        self.env.announce_reset(seed)
    }

    fn announce_step(&mut self, action: Action<'_>) -> Result<(), EnvError> {
        self.env.announce_step(action)
    }

    fn start_announced(&mut self) -> Result<(), EnvError> {
        self.env.start_announced()
    }

    fn draw(&self) -> Vec<Shape> {
        self.env.draw()
    }

    fn render(&mut self) -> Result<Frame, EnvError> {
        self.env.render()
    }

    fn episode_info(&mut self) -> Result<Vec<(String, f64)>, EnvError> {
        self.env.episode_info()
    }
}
