use maxent_core::{
    Action, ActionSpace, Env, EnvError, EnvSpec, Observation, Paint, Rng, Shape, Step,
};

use crate::{
    plane::{Area, Point, View, point},
    rules::Clock,
};

const GOALS: [Point; 4] = [point(5.0, 0.0), point(0.0, 5.0), point(-5.0, 0.0), point(0.0, -5.0)];
const GOAL_RADIUS: f64 = 1.0;
const FIELD: Area = Area::square(7.0);
const START_SPREAD: f64 = 0.1;
const ACTION_COST: f64 = 30.0;
const BONUS: f64 = 10.0;

/// A point between four equally good goals, after Haarnoja et al., "Reinforcement Learning with
/// Deep Energy-Based Policies" (2017). A maximum-entropy policy goes to all four.
///
/// The state is the position, and the action is a move within ±1. A step costs the squared distance
/// to the nearest goal plus 30 times the squared move. Coming within 1 of a goal pays 10 and ends
/// the episode, which lasts at most 30 steps.
#[derive(Clone, Debug, Default)]
pub struct MultiGoal {
    position: Point,
    clock: Clock<30>,
}

impl MultiGoal {
    /// The goal that `state` is at, if any: 0 is east, 1 north, 2 west and 3 south.
    ///
    /// ```
    /// # use maxent_envs::MultiGoal;
    /// assert_eq!(MultiGoal::goal_at(&[-4.5, 0.2]), Some(2));
    /// assert_eq!(MultiGoal::goal_at(&[0.0, 0.0]), None);
    /// ```
    pub fn goal_at(state: &[f32]) -> Option<usize> {
        let &[x, y] = state else { return None };
        GOALS.iter().position(|&goal| (point(x.into(), y.into()) - goal).length() < GOAL_RADIUS)
    }
}

impl Env for MultiGoal {
    fn spec(&self) -> EnvSpec {
        self.clock.spec(2, 0, ActionSpace::unit_box(2))
    }

    fn set_time_limit(&mut self, steps: usize) -> Result<bool, EnvError> {
        self.clock.set_limit(steps)
    }

    fn reset(&mut self, seed: u64) -> Result<Observation, EnvError> {
        let mut rng = Rng::new(seed);
        let position = point(rng.normal().into(), rng.normal().into()) * START_SPREAD;
        *self = Self { position, clock: self.clock.restarted() };
        Ok(Observation::plain(position.to_f32()))
    }

    fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError> {
        let movement = Point::from_action(action)?;
        self.position = FIELD.nearest(self.position + movement);
        let distances = GOALS.map(|goal| (self.position - goal).length());
        let nearest = distances.into_iter().fold(f64::INFINITY, f64::min);
        let cost = nearest * nearest + ACTION_COST * movement.dot(movement);
        let state = self.position.to_f32();
        let arrived = Self::goal_at(&state).is_some();
        Ok(Step {
            observation: Observation::plain(state),
            reward: (if arrived { BONUS - cost } else { -cost }) as f32,
            terminated: arrived,
            truncated: self.clock.tick(),
            success: Some(arrived),
            ..Step::default()
        })
    }

    fn draw(&self) -> Vec<Shape> {
        let view = View { half_side: 7.5 };
        let goals = GOALS.map(|goal| view.circle(goal, GOAL_RADIUS, Paint::Goal));
        goals.into_iter().chain([view.circle(self.position, 0.3, Paint::Agent)]).collect()
    }
}
