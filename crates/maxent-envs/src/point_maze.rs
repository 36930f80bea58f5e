use maxent_core::{
    Action, ActionSpace, Env, EnvError, EnvSpec, GoalRule, Observation, Paint, Rng, Shape, Step,
};

use crate::{
    plane::{Area, Point, View, point},
    rules::{Clock, SparseReward},
};

const MAX_MOVE: f64 = 0.15;
const TOLERANCE: f64 = 0.15;
const RADIUS: f64 = 0.05;
/// The wall runs along the x axis, from the left side to here.
const WALL_END: f64 = 0.3;
/// The wall is thicker than a move, so that no move crosses it.
const HALF_WALL: f64 = 0.2;
const STARTS: Area = Area { low: point(-0.8, -0.7), high: point(-0.6, -0.5) };
const GOALS: Area = Area::square(0.85);

/// Steer a point through a U-shaped corridor to a goal anywhere in it.
///
/// The state and the achieved goal are the position, which starts at one end of the U. The action
/// is a move. Each of the 50 steps pays 0 within 0.15 of the goal, and −1 elsewhere.
#[derive(Clone, Debug)]
pub struct PointMaze {
    position: Point,
    goal: Point,
    clock: Clock<50>,
    reward: SparseReward,
}

impl PointMaze {
    fn from_seed(seed: u64) -> Self {
        let mut rng = Rng::new(seed);
        let position = STARTS.sample(&mut rng, |_| true);
        let goal = GOALS.sample(&mut rng, |goal| {
            !is_near_wall(goal, TOLERANCE) && (goal - position).length() > 3.0 * TOLERANCE
        });
        let reward = SparseReward { tolerance: TOLERANCE as f32, ends_on_success: false };
        Self { position, goal, clock: Clock::default(), reward }
    }

    fn observe(&self) -> Observation {
        let position = self.position.to_f32();
        Observation::with_goals(position, position, self.goal.to_f32())
    }
}

fn is_near_wall(at: Point, margin: f64) -> bool {
    at.x < WALL_END + margin && at.y.abs() < HALF_WALL + margin
}

impl Default for PointMaze {
    fn default() -> Self {
        Self::from_seed(0)
    }
}

impl Env for PointMaze {
    fn spec(&self) -> EnvSpec {
        self.clock.spec(2, 2, ActionSpace::unit_box(2))
    }

    fn set_time_limit(&mut self, steps: usize) -> Result<bool, EnvError> {
        self.clock.set_limit(steps)
    }

    fn reset(&mut self, seed: u64) -> Result<Observation, EnvError> {
        *self = Self { clock: self.clock.restarted(), ..Self::from_seed(seed) };
        Ok(self.observe())
    }

    fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError> {
        let wanted = self.position + Point::from_action(action)? * MAX_MOVE;
        let wanted = Area::square(1.0 - RADIUS).nearest(wanted);
        // One axis at a time, so that the point slides along the wall.
        let from = self.position;
        let blocked = is_near_wall(point(wanted.x, from.y), RADIUS);
        let x = if blocked { WALL_END + RADIUS } else { wanted.x };
        let blocked = is_near_wall(point(x, wanted.y), RADIUS);
        let y = if blocked { (HALF_WALL + RADIUS).copysign(from.y) } else { wanted.y };
        self.position = point(x, y);
        Ok(self.reward.step(self.observe(), self.clock.tick()))
    }

    fn goal_rule(&mut self) -> Option<&mut dyn GoalRule> {
        Some(&mut self.reward)
    }

    fn draw(&self) -> Vec<Shape> {
        let view = View { half_side: 1.05 };
        let mut shapes = view.walls();
        shapes.extend([
            view.line(point(-1.0, 0.0), point(WALL_END, 0.0), 2.0 * HALF_WALL, Paint::Scenery),
            view.circle(self.goal, TOLERANCE, Paint::Goal),
            view.circle(self.position, RADIUS, Paint::Agent),
        ]);
        shapes
    }
}
