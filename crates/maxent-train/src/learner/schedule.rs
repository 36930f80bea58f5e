use crate::{Config, TensorBatch, agent::Turn};

/// The count of updates, and what the config makes of it.
#[derive(Clone)]
pub struct Schedule {
    pub updates: u64,
    pub learning_rate: f32,
    lr_falls_after: u64,
    tau: f32,
    target_every: u64,
    policy_every: u64,
}

/// A [`Turn`] without its batch. Updates with one plan do the same work.
#[derive(Clone, Copy, PartialEq)]
pub struct Plan {
    pub learning_rate: f32,
    tau: Option<f32>,
    steps_policy: bool,
}

impl Schedule {
    pub fn new(config: &Config) -> Self {
        let Config { lr, lr_falls_after, tau, target_every, policy_every, .. } = *config;
        let (learning_rate, tau) = (lr as f32, tau as f32);
        Self { updates: 0, learning_rate, lr_falls_after, tau, target_every, policy_every }
    }

    /// Counts the next update, and gives its plan.
    pub fn advance(&mut self) -> Plan {
        self.updates += 1;
        Plan {
            learning_rate: self.learning_rate * self.share_of_rate(),
            tau: self.updates.is_multiple_of(self.target_every).then_some(self.tau),
            steps_policy: self.updates.is_multiple_of(self.policy_every),
        }
    }

    /// It follows 1 / √updates in stages, since each new rate is captured anew on a GPU.
    fn share_of_rate(&self) -> f32 {
        if self.lr_falls_after == 0 {
            return 1.0;
        }
        let doublings = (self.updates as f64 / self.lr_falls_after as f64).log2().max(0.0);
        (-(2.0 * doublings).ceil() / 4.0).exp2() as f32
    }
}

impl Plan {
    pub fn with(self, batch: TensorBatch) -> Turn {
        let Self { learning_rate, tau, steps_policy } = self;
        Turn { batch, learning_rate, tau, steps_policy }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_halves_whenever_the_updates_have_quadrupled() {
        let rate_at = |lr_falls_after, update: u64| {
            let (updates, learning_rate, tau) = (update - 1, 8.0, 1.0);
            Schedule {
                updates,
                learning_rate,
                lr_falls_after,
                tau,
                target_every: 1,
                policy_every: 1,
            }
            .advance()
            .learning_rate
        };
        assert_eq!(
            [1, 100, 390, 400, 1600].map(|update| rate_at(100, update)),
            [8., 8., 4., 4., 2.]
        );
        assert_eq!(rate_at(0, 1600), 8.0);
    }
}
