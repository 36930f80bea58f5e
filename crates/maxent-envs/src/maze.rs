//! What the mazes share: a point that is steered to a goal, for a sparse reward.

use maxent_core::{Action, EnvError, Observation, Paint, Rng, Shape, Step};

use crate::{
    plane::{Point, View},
    rules::{Clock, SparseReward},
};

#[derive(Debug)]
pub struct Layout {
    pub tolerance: f64,
    pub radius: f64,
    pub view: View,
    /// Draws the start and the goal.
    pub place: fn(&mut Rng) -> [Point; 2],
    /// Where an action takes the point.
    pub steer: fn(Point, Point) -> Point,
    pub walls: fn(View) -> Vec<Shape>,
}

#[derive(Clone, Debug)]
pub struct Maze<const LIMIT: usize> {
    layout: &'static Layout,
    pub position: Point,
    goal: Point,
    pub clock: Clock<LIMIT>,
    pub reward: SparseReward,
}

impl<const LIMIT: usize> Maze<LIMIT> {
    pub fn new(layout: &'static Layout) -> Self {
        let [position, goal] = (layout.place)(&mut Rng::new(0));
        let reward = SparseReward { tolerance: layout.tolerance as f32, ends_on_success: false };
        Self { layout, position, goal, clock: Clock::default(), reward }
    }

    pub fn reset(&mut self, seed: u64) -> Observation {
        [self.position, self.goal] = (self.layout.place)(&mut Rng::new(seed));
        self.clock = self.clock.restarted();
        self.observe()
    }

    pub fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError> {
        self.position = (self.layout.steer)(self.position, Point::from_action(action)?);
        Ok(self.reward.step(self.observe(), self.clock.tick()))
    }

    pub fn draw(&self) -> Vec<Shape> {
        let Layout { tolerance, radius, view, walls, .. } = *self.layout;
        let mut shapes = walls(view);
        shapes.push(view.circle(self.goal, tolerance, Paint::Goal));
        shapes.push(view.circle(self.position, radius, Paint::Agent));
        shapes
    }

    fn observe(&self) -> Observation {
        let position = self.position.to_f32();
        Observation::with_goals(position, position, self.goal.to_f32())
    }
}

/// Makes a task of a struct that holds a [`Maze`].
macro_rules! maze_task {
    ($task:ident, $layout:ident) => {
        impl Default for $task {
            fn default() -> Self {
                Self(Maze::new(&$layout))
            }
        }

        impl Env for $task {
            fn spec(&self) -> EnvSpec {
                self.0.clock.spec(2, 2, ActionSpace::unit_box(2))
            }

            fn set_time_limit(&mut self, steps: usize) -> Result<bool, EnvError> {
                self.0.clock.set_limit(steps)
            }

            fn reset(&mut self, seed: u64) -> Result<Observation, EnvError> {
                Ok(self.0.reset(seed))
            }

            fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError> {
                self.0.step(action)
            }

            fn goal_rule(&mut self) -> Option<&mut dyn GoalRule> {
                Some(&mut self.0.reward)
            }

            fn draw(&self) -> Vec<Shape> {
                self.0.draw()
            }
        }
    };
}

pub(crate) use maze_task;
