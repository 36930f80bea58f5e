use maxent_core::{
    Action, ActionSpace, Env, EnvError, EnvSpec, Observation, Paint, Rng, Shape, Step,
};

use crate::{
    plane::{View, point},
    rules::Clock,
};

const GRAVITY: f64 = 9.8;
const POLE_MASS: f64 = 0.1;
const TOTAL_MASS: f64 = 1.0 + POLE_MASS;
const HALF_POLE: f64 = 0.5;
const FORCE: f64 = 10.0;
const SECONDS_PER_STEP: f64 = 0.02;
const TRACK_END: f64 = 2.4;
const MAX_TILT: f64 = 12.0_f64.to_radians();

/// Gymnasium's CartPole-v1: keep a pole up for 500 steps by pushing its cart left (0) or right (1).
///
/// The state is the cart's position and speed, then the pole's angle and angular speed. Every step
/// pays 1, and lasting to the time limit is a success.
#[derive(Clone, Debug, Default)]
pub struct CartPole {
    state: [f64; 4],
    clock: Clock<500>,
}

impl CartPole {
    /// An episode that starts in this state.
    pub fn starting_at(state: [f64; 4]) -> Self {
        Self { state, clock: Clock::default() }
    }

    fn observe(&self) -> Observation {
        Observation::plain(self.state.map(|value| value as f32))
    }
}

impl Env for CartPole {
    fn spec(&self) -> EnvSpec {
        self.clock.spec(4, 0, ActionSpace::Discrete(2))
    }

    fn set_time_limit(&mut self, steps: usize) -> Result<bool, EnvError> {
        self.clock.set_limit(steps)
    }

    fn reset(&mut self, seed: u64) -> Result<Observation, EnvError> {
        let mut rng = Rng::new(seed);
        *self = Self {
            clock: self.clock.restarted(),
            ..Self::starting_at(std::array::from_fn(|_| rng.between(-0.05, 0.05)))
        };
        Ok(self.observe())
    }

    fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError> {
        let force = [-FORCE, FORCE][action.discrete(2)?];
        let [_, speed, angle, spin] = self.state;
        let (sin, cos) = angle.sin_cos();
        let drive = (force + POLE_MASS * HALF_POLE * spin * spin * sin) / TOTAL_MASS;
        let inertia = HALF_POLE * (4.0 / 3.0 - POLE_MASS * cos * cos / TOTAL_MASS);
        let spin_rate = (GRAVITY * sin - cos * drive) / inertia;
        let acceleration = drive - POLE_MASS * HALF_POLE * spin_rate * cos / TOTAL_MASS;
        for (value, rate) in self.state.iter_mut().zip([speed, acceleration, spin, spin_rate]) {
            *value += SECONDS_PER_STEP * rate;
        }
        let [position, _, angle, _] = self.state;
        let terminated = position.abs() > TRACK_END || angle.abs() > MAX_TILT;
        let truncated = self.clock.tick();
        Ok(Step {
            observation: self.observe(),
            reward: 1.0,
            terminated,
            truncated,
            success: Some(truncated && !terminated),
            ..Step::default()
        })
    }

    fn draw(&self) -> Vec<Shape> {
        let view = View { half_side: 3.0 };
        let [position, _, angle, _] = self.state;
        let (hinge, half_cart) = (point(position, -0.5), point(0.3, 0.0));
        let tip = hinge + point(angle.sin(), angle.cos()) * (2.0 * HALF_POLE);
        vec![
            view.line(point(-TRACK_END, -0.68), point(TRACK_END, -0.68), 0.06, Paint::Scenery),
            view.line(hinge - half_cart, hinge + half_cart, 0.3, Paint::Agent),
            view.line(hinge, tip, 0.09, Paint::Object),
        ]
    }
}
