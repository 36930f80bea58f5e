use crate::{Config, TensorBatch, agent::Turn};

/// A rate falls over the budget in so many stages, since each new one is captured anew on a GPU.
const STAGES: f64 = 50.0;

/// The count of updates, and what the config makes of it.
#[derive(Clone)]
pub struct Schedule {
    pub updates: u64,
    learning_rate: f32,
    lr_falls_after: u64,
    lr_falls_to: f64,
    /// The updates of the whole budget.
    budget: f64,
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
        let Config { lr, lr_falls_after, lr_falls_to, tau, target_every, policy_every, .. } =
            *config;
        Self {
            updates: 0,
            learning_rate: lr as f32,
            lr_falls_after,
            lr_falls_to,
            budget: config.planned_updates().max(1.0),
            tau: tau as f32,
            target_every,
            policy_every,
        }
    }

    /// Goes on from the same update by another `config`.
    pub fn follow(&mut self, config: &Config) {
        *self = Self { updates: self.updates, ..Self::new(config) };
    }

    /// Counts the next update, and gives its plan.
    pub fn advance(&mut self) -> Plan {
        self.updates += 1;
        Plan {
            learning_rate: self.learning_rate
                * share_by_updates(self.lr_falls_after, self.updates)
                * self.share_by_budget(),
            tau: self.updates.is_multiple_of(self.target_every).then_some(self.tau),
            steps_policy: self.updates.is_multiple_of(self.policy_every),
        }
    }

    fn share_by_budget(&self) -> f32 {
        let stage = (STAGES * self.updates as f64 / self.budget).floor().min(STAGES - 1.0);
        (1.0 - (1.0 - self.lr_falls_to) * stage / STAGES) as f32
    }
}

/// The share of the rate that is left. It follows 1 / √updates, also in stages.
pub fn share_by_updates(lr_falls_after: u64, updates: u64) -> f32 {
    if lr_falls_after == 0 {
        return 1.0;
    }
    let doublings = (updates as f64 / lr_falls_after as f64).log2().max(0.0);
    (-(2.0 * doublings).ceil() / 4.0).exp2() as f32
}

impl Plan {
    pub fn with(self, batch: TensorBatch) -> Turn {
        let Self { learning_rate, tau, steps_policy } = self;
        Turn { batch, learning_rate, tau, steps_policy }
    }
}

#[cfg(test)]
mod tests {
    use maxent_core::{ActionSpace, EnvSpec};

    use super::*;

    fn rate_at(changes: &str, update: u64) -> f32 {
        let actions = ActionSpace::unit_box(1);
        let mut config =
            Config::for_spec(&EnvSpec { state_dim: 1, goal_dim: 0, actions, max_steps: None });
        config.apply_toml(&format!("lr = 8\nsteps = 3000\n{changes}")).unwrap();
        Schedule { updates: update - 1, ..Schedule::new(&config) }.advance().learning_rate
    }

    #[test]
    fn the_rate_halves_whenever_the_updates_have_quadrupled() {
        let rates = [1, 100, 390, 400, 1600].map(|update| rate_at("lr_falls_after = 100", update));
        assert_eq!((rates, rate_at("", 1600)), ([8., 8., 4., 4., 2.], 8.0));
    }

    #[test]
    fn the_rate_falls_over_the_updates_after_the_warm_up() {
        let rates = [1, 500, 1000, 2000, 9000].map(|update| rate_at("lr_falls_to = 0", update));
        assert_eq!(rates, [8.0, 6.08, 4.0, 0.16, 0.16]);
    }
}
