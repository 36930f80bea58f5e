use std::f64::consts::{PI, TAU};

use maxent_core::{
    Action, ActionSpace, Env, EnvError, EnvSpec, Observation, Paint, Rng, Shape, Step,
};

use crate::{
    plane::{Point, View, point},
    rules::{Clock, finite_values},
};

const GRAVITY: f64 = 10.0;
const SECONDS_PER_STEP: f64 = 0.05;
const MAX_SPEED: f64 = 8.0;
const MAX_TORQUE: f64 = 2.0;

/// Gymnasium's Pendulum-v1: swing a rod up with a weak motor and hold it there for 200 steps.
///
/// The state is the cosine and sine of the angle from upright, then the angular speed. The action
/// is a torque within ±2.
#[derive(Clone, Debug, Default)]
pub struct Pendulum {
    angle: f64,
    speed: f64,
    clock: Clock<200>,
}

impl Pendulum {
    /// An episode that starts at this angle from upright and this angular speed.
    pub fn starting_at([angle, speed]: [f64; 2]) -> Self {
        Self { angle, speed, clock: Clock::default() }
    }

    fn observe(&self) -> Observation {
        Observation::plain([self.angle.cos(), self.angle.sin(), self.speed].map(|x| x as f32))
    }
}

impl Env for Pendulum {
    fn spec(&self) -> EnvSpec {
        let limit = MAX_TORQUE as f32;
        let torques = ActionSpace::bounded([-limit], [limit]).expect("the bounds are finite");
        self.clock.spec(3, 0, torques)
    }

    fn set_time_limit(&mut self, steps: usize) -> Result<bool, EnvError> {
        self.clock.set_limit(steps)
    }

    fn reset(&mut self, seed: u64) -> Result<Observation, EnvError> {
        let mut rng = Rng::new(seed);
        *self = Self {
            clock: self.clock.restarted(),
            ..Self::starting_at([rng.between(-PI, PI), rng.between(-1.0, 1.0)])
        };
        Ok(self.observe())
    }

    fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError> {
        let [torque] = finite_values(action)?.map(|value| value.clamp(-MAX_TORQUE, MAX_TORQUE));
        let tilt = (self.angle + PI).rem_euclid(TAU) - PI;
        let cost = tilt.powi(2) + 0.1 * self.speed.powi(2) + 0.001 * torque.powi(2);
        // A uniform rod of unit mass and length has a moment of inertia of 1/3 about its end.
        let acceleration = 3.0 * (0.5 * GRAVITY * self.angle.sin() + torque);
        self.speed = (self.speed + acceleration * SECONDS_PER_STEP).clamp(-MAX_SPEED, MAX_SPEED);
        self.angle += self.speed * SECONDS_PER_STEP;
        let truncated = self.clock.tick();
        Ok(Step { observation: self.observe(), reward: -cost as f32, truncated, ..Step::default() })
    }

    fn draw(&self) -> Vec<Shape> {
        let view = View { half_side: 1.3 };
        let tip = point(-self.angle.sin(), self.angle.cos());
        vec![
            view.circle(point(0.0, 1.0), 0.14, Paint::Goal),
            view.line(Point::default(), tip, 0.12, Paint::Agent),
            view.circle(Point::default(), 0.09, Paint::Scenery),
        ]
    }
}
