use crate::{Action, EnvError, EnvSpec, Frame, GoalRule, Layout, Observation, Shape, Step};

/// A task that an agent acts in.
///
/// An episode should depend only on the seed given to [`reset`](Env::reset) and on the actions that
/// follow: a resumed run rebuilds its environments by replaying them.
pub trait Env: Send {
    /// The sizes and spaces of this task. Only [`set_time_limit`](Env::set_time_limit) changes them.
    fn spec(&self) -> EnvSpec;

    /// Starts an episode.
    fn reset(&mut self, seed: u64) -> Result<Observation, EnvError>;

    /// Takes one action, in the task's own units. It never resets by itself.
    fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError>;

    /// How steps are judged against other goals. Tasks with goals must give one.
    fn goal_rule(&mut self) -> Option<&mut dyn GoalRule> {
        None
    }

    /// The names of the parts of an observation, which are saved with a policy and checked.
    fn layout(&self) -> Option<Layout> {
        None
    }

    /// Moves the step at which episodes are truncated. False if the task cannot, in which case a
    /// run may only cut its episodes shorter.
    fn set_time_limit(&mut self, _steps: usize) -> Result<bool, EnvError> {
        Ok(false)
    }

    /// Why a policy trained here could not be used elsewhere, and the remedy. It refuses new runs.
    fn objection(&self) -> Option<String> {
        None
    }

    /// Announces that the next call is [`reset`](Env::reset) with this seed, so that a task in
    /// another process can work meanwhile.
    fn announce_reset(&mut self, _seed: u64) -> Result<(), EnvError> {
        Ok(())
    }

    /// Announces that the next call is [`step`](Env::step) with this action.
    fn announce_step(&mut self, _action: Action<'_>) -> Result<(), EnvError> {
        Ok(())
    }

    /// Follows the announcements to all environments. Those that share a process may hold their
    /// calls until now, and send them together.
    fn start_announced(&mut self) -> Result<(), EnvError> {
        Ok(())
    }

    /// A picture of the present state, for reports. Empty if the task draws nothing.
    fn draw(&self) -> Vec<Shape> {
        Vec::new()
    }

    /// The present state as a frame of a video. By default it shows what [`draw`](Env::draw) gives.
    fn render(&mut self) -> Result<Frame, EnvError> {
        let (shapes, none) =
            (self.draw(), "the task has no renderer; give it `Env::draw` or `render`");
        (!shapes.is_empty()).then(|| Frame::of_shapes(&shapes)).ok_or_else(|| EnvError::new(none))
    }

    /// Named numbers about the episode so far. They are asked for at its end, and go to the metrics.
    fn episode_info(&mut self) -> Result<Vec<(String, f64)>, EnvError> {
        Ok(Vec::new())
    }
}
