use maxent_core::{
    Action, ActionSpace, Env, EnvError, EnvSpec, Observation, Paint, Rng, Shape, Step,
};

use crate::{
    plane::{Point, View, point},
    rules::{Clock, finite_values},
};

const LEFT_END: f64 = -1.2;
const RIGHT_END: f64 = 0.6;
const FLAG: f64 = 0.45;
const MAX_SPEED: f64 = 0.07;
const POWER: f64 = 0.0015;
const GRAVITY: f64 = 0.0025;

/// Gymnasium's MountainCarContinuous-v0: rock a weak car out of a valley within 999 steps.
///
/// The state is the position and the speed, and the action is a force within ±1. A step costs a
/// tenth of the squared force; reaching the flag pays 100 and ends the episode.
#[derive(Clone, Debug, Default)]
pub struct MountainCar {
    position: f64,
    speed: f64,
    clock: Clock<999>,
}

impl MountainCar {
    /// An episode that starts at this position and speed.
    pub fn starting_at([position, speed]: [f64; 2]) -> Self {
        Self { position, speed, clock: Clock::default() }
    }

    fn observe(&self) -> Observation {
        Observation::plain([self.position as f32, self.speed as f32])
    }
}

impl Env for MountainCar {
    fn spec(&self) -> EnvSpec {
        self.clock.spec(2, 0, ActionSpace::unit_box(1))
    }

    fn set_time_limit(&mut self, steps: usize) -> Result<bool, EnvError> {
        self.clock.set_limit(steps)
    }

    fn reset(&mut self, seed: u64) -> Result<Observation, EnvError> {
        *self = Self {
            clock: self.clock.restarted(),
            ..Self::starting_at([Rng::new(seed).between(-0.6, -0.4), 0.0])
        };
        Ok(self.observe())
    }

    fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError> {
        let [force] = finite_values(action)?;
        let acceleration = POWER * force.clamp(-1.0, 1.0) - GRAVITY * (3.0 * self.position).cos();
        self.speed = (self.speed + acceleration).clamp(-MAX_SPEED, MAX_SPEED);
        self.position = (self.position + self.speed).clamp(LEFT_END, RIGHT_END);
        if self.position == LEFT_END {
            self.speed = self.speed.max(0.0);
        }
        let arrived = self.position >= FLAG && self.speed >= 0.0;
        let prize = if arrived { 100.0 } else { 0.0 };
        Ok(Step {
            observation: self.observe(),
            reward: (prize - 0.1 * force * force) as f32,
            terminated: arrived,
            truncated: self.clock.tick(),
            success: Some(arrived),
            ..Step::default()
        })
    }

    fn draw(&self) -> Vec<Shape> {
        const PIECES: u8 = 24;
        let view = View { half_side: 1.0 };
        let road = |piece: u8| {
            ground(LEFT_END + (RIGHT_END - LEFT_END) * f64::from(piece) / f64::from(PIECES))
        };
        let mut shapes: Vec<_> = (0..PIECES)
            .map(|piece| view.line(road(piece), road(piece + 1), 0.02, Paint::Scenery))
            .collect();
        shapes.push(view.line(ground(FLAG), ground(FLAG) + point(0.0, 0.2), 0.03, Paint::Goal));
        shapes.push(view.circle(ground(self.position) + point(0.0, 0.06), 0.06, Paint::Agent));
        shapes
    }
}

/// The road at `position`, with the valley centred in the picture.
fn ground(position: f64) -> Point {
    point(position - (LEFT_END + RIGHT_END) / 2.0, 0.45 * (3.0 * position).sin())
}
