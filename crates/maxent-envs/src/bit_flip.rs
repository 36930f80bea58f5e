use maxent_core::{
    Action, ActionSpace, Env, EnvError, EnvSpec, GoalRule, Observation, Paint, Rng, Shape, Step,
    require_within,
};

use crate::rules::{Clock, SparseReward};

/// Flip one bit a step until all match a pattern, after Andrychowicz et al., "Hindsight Experience
/// Replay" (2017).
///
/// The state and the achieved goal are the bits, as 0 and 1; the action is the bit to flip. A match
/// pays 0 and ends the episode, and any other step pays −1. There are as many steps as bits.
#[derive(Clone, Debug)]
pub struct BitFlip {
    bits: Vec<f32>,
    pattern: Vec<f32>,
    clock: Clock<0>,
    reward: SparseReward,
}

impl BitFlip {
    /// The most bits that a task may have.
    pub const MAX_BITS: usize = 1024;

    /// The task with this many bits, from 2 to [`MAX_BITS`](Self::MAX_BITS). The default has 20.
    pub fn new(bits: usize) -> Result<Self, EnvError> {
        require_within("bits", bits, 2..=Self::MAX_BITS).map_err(EnvError::new)?;
        let reward = SparseReward { tolerance: 0.5, ends_on_success: true };
        let mut clock = Clock::default();
        clock.set_limit(bits)?;
        Ok(Self { bits: vec![0.0; bits], pattern: vec![1.0; bits], clock, reward })
    }

    fn observe(&self) -> Observation {
        Observation::with_goals(&self.bits[..], &self.bits[..], &self.pattern[..])
    }
}

impl Default for BitFlip {
    fn default() -> Self {
        Self::new(20).expect("20 bits are within the limit")
    }
}

impl Env for BitFlip {
    fn spec(&self) -> EnvSpec {
        let count = self.bits.len();
        self.clock.spec(count, count, ActionSpace::Discrete(count))
    }

    fn set_time_limit(&mut self, steps: usize) -> Result<bool, EnvError> {
        self.clock.set_limit(steps)
    }

    fn reset(&mut self, seed: u64) -> Result<Observation, EnvError> {
        let mut rng = Rng::new(seed);
        self.clock = self.clock.restarted();
        self.bits.fill_with(|| rng.below(2) as f32);
        loop {
            self.pattern.fill_with(|| rng.below(2) as f32);
            if self.pattern != self.bits {
                return Ok(self.observe());
            }
        }
    }

    fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError> {
        let index = action.discrete(self.bits.len())?;
        self.bits[index] = 1.0 - self.bits[index];
        Ok(self.reward.step(self.observe(), self.clock.tick()))
    }

    fn goal_rule(&mut self) -> Option<&mut dyn GoalRule> {
        Some(&mut self.reward)
    }

    /// A grid with a cell for each bit: a large disc where the pattern has a 1, and a small one
    /// where the state has.
    fn draw(&self) -> Vec<Shape> {
        let columns = (self.bits.len() as f32).sqrt().ceil() as usize;
        let cell = 1.0 / columns as f32;
        let mut shapes = Vec::new();
        for (index, (&bit, &wanted)) in self.bits.iter().zip(&self.pattern).enumerate() {
            let [x, y] = [index % columns, index / columns].map(|at| (at as f32 + 0.5) * cell);
            let disc = |size: f32, paint| Shape::Circle {
                centre: [x, 1.0 - y],
                radius: size * cell,
                paint,
            };
            shapes.push(if wanted == 1.0 {
                disc(0.42, Paint::Goal)
            } else {
                disc(0.06, Paint::Scenery)
            });
            shapes.extend((bit == 1.0).then(|| disc(0.26, Paint::Agent)));
        }
        shapes
    }
}
