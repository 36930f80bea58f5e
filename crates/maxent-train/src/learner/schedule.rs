use crate::{Config, TensorBatch, agent::Turn};

/// The count of updates, and what the config makes of it.
#[derive(Clone)]
pub struct Schedule {
    pub updates: u64,
    pub learning_rate: f32,
    tau: f32,
    target_every: u64,
    policy_every: u64,
}

/// A [`Turn`] without its batch. Updates with one plan do the same work.
#[derive(Clone, Copy, PartialEq)]
pub struct Plan {
    learning_rate: f32,
    tau: Option<f32>,
    steps_policy: bool,
}

impl Schedule {
    pub fn new(config: &Config) -> Self {
        let Config { lr, tau, target_every, policy_every, .. } = *config;
        Self { updates: 0, learning_rate: lr as f32, tau: tau as f32, target_every, policy_every }
    }

    /// Counts the next update, and gives its plan.
    pub fn advance(&mut self) -> Plan {
        self.updates += 1;
        Plan {
            learning_rate: self.learning_rate,
            tau: self.updates.is_multiple_of(self.target_every).then_some(self.tau),
            steps_policy: self.updates.is_multiple_of(self.policy_every),
        }
    }
}

impl Plan {
    pub fn with(self, batch: TensorBatch) -> Turn {
        let Self { learning_rate, tau, steps_policy } = self;
        Turn { batch, learning_rate, tau, steps_policy }
    }
}
