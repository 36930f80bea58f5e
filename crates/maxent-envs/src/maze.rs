//! What the mazes share: a point that is steered to a goal, for a sparse reward.

use maxent_core::{Action, ActionSpace, EnvError, EnvSpec, Observation, Paint, Rng, Shape, Step};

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
    pub fn new(layout: &'static Layout, seed: u64) -> Self {
        let [position, goal] = (layout.place)(&mut Rng::new(seed));
        let reward = SparseReward { tolerance: layout.tolerance as f32, ends_on_success: false };
        Self { layout, position, goal, clock: Clock::default(), reward }
    }

    pub fn spec(&self) -> EnvSpec {
        self.clock.spec(2, 2, ActionSpace::unit_box(2))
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

    pub fn observe(&self) -> Observation {
        let position = self.position.to_f32();
        Observation::with_goals(position, position, self.goal.to_f32())
    }
}
