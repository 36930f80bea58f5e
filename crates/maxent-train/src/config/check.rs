use maxent_core::{EnvSpec, SettingError, require, require_within};
use maxent_replay::{HerStrategy, MAX_DEMO_WEIGHT};

use super::{Algorithm, Config, LONGEST_TIME_LIMIT, ReplayKind, ValueUnits, eval::LARGEST_INTEGER};

impl Config {
    /// Refuses a setting that is out of range, or that does not suit the task.
    pub fn check(&self, spec: &EnvSpec) -> Result<(), SettingError> {
        self.check_ranges()?;
        self.replay_config().check()?;
        self.mep.check()?;
        self.density.check()?;
        self.per.check()?;
        self.check_against(spec)
    }

    fn check_ranges(&self) -> Result<(), SettingError> {
        require_within("seed", self.seed, 0..=LARGEST_INTEGER)?;
        require_within("steps", self.steps, 1..=LARGEST_INTEGER)?;
        require_within("until_success", self.until_success.unwrap_or(1.0), 0.0..=1.0)?;
        let wanted = self.until_return.unwrap_or(0.0);
        require(wanted.is_finite(), "until_return", wanted, "a finite number")?;
        require_within("envs", self.envs, 1..=4096)?;
        require_within("time_limit", self.time_limit, 1..=LONGEST_TIME_LIMIT)?;
        require_within("warmup_steps", self.warmup_steps, 0..=LARGEST_INTEGER)?;
        require_within("updates_per_step", self.updates_per_step, 0.000_001..=1000.0)?;
        let widths_fit = self.hidden.iter().all(|width| (1..=65_536).contains(width));
        let hidden = format!("{:?}", self.hidden);
        require(
            widths_fit && self.hidden.len() <= 64,
            "hidden",
            hidden,
            "up to 64 widths from 1 to 65536",
        )?;
        require_within("critics", self.critics, 1..=64)?;
        require_within("atoms", self.atoms, 1..=1024)?;
        require(
            self.atoms == 1 || self.value_units == ValueUnits::Standard,
            "atoms",
            self.atoms,
            "1 unless `value_units` is standard, since the atoms lie within ±5",
        )?;
        require_within("policy_every", self.policy_every, 1..=1_000_000)?;
        require_within("batch", self.batch, 1..=1 << 20)?;
        for (name, rate) in [("lr", self.lr), ("tau", self.tau), ("policy_tau", self.policy_tau)] {
            require(rate > 0.0 && rate <= 1.0, name, rate, "above 0 and at most 1")?;
        }
        require_within("lr_falls_after", self.lr_falls_after, 0..=LARGEST_INTEGER)?;
        require_within("lr_falls_to", self.lr_falls_to, 0.0..=1.0)?;
        require_within("read_every", self.read_every, 0..=1000)?;
        require_within("inheritance", self.inheritance, 0.0..=1000.0)?;
        require_within("demo_weight", self.demo_weight, 0.0..=MAX_DEMO_WEIGHT)?;
        require_within("target_every", self.target_every, 1..=1_000_000)?;
        require_within("action_penalty", self.action_penalty, 0.0..=1e6)?;
        require_within("temperature.initial", self.temperature.initial, 1e-8..=1e6)?;
        require_within("temperature.floor", self.temperature.floor, 0.0..=1e6)?;
        require_within("temperature.relative_floor", self.temperature.relative_floor, 0.0..=1e6)?;
        require_within("exploration.random_share", self.exploration.random_share, 0.0..=1.0)?;
        require_within("exploration.noise", self.exploration.noise, 0.0..=10.0)?;
        require_within("exploration.persistence", self.exploration.persistence, 0.0..=1.0)?;
        self.eval.check()
    }

    fn check_against(&self, spec: &EnvSpec) -> Result<(), SettingError> {
        let discrete = spec.actions.choices() > 0;
        match (self.algo, discrete) {
            (Algorithm::Ddpg, true) => {
                require(false, "algo", "ddpg", "sac or soft-q for discrete actions")?
            }
            (Algorithm::SoftQ, false) => {
                require(false, "algo", "soft-q", "sac or ddpg for continuous actions")?
            }
            (Algorithm::SoftQ, true) => require(
                spec.actions.dim() == 1,
                "algo",
                "soft-q",
                "sac for an action of several parts",
            )?,
            _ => {}
        }
        if !spec.has_goals() {
            let reason = "in a task without goals";
            require(
                !self.replay.uses_mep(),
                "replay",
                if self.replay == ReplayKind::Mep { "mep" } else { "mep-per" },
                format_args!("uniform or per {reason}"),
            )?;
            let strategy = format!("{:?}", self.her.strategy).to_lowercase();
            let plain = self.her.strategy == HerStrategy::None;
            require(plain, "her.strategy", strategy, format_args!("none {reason}"))?;
        }

        // No policy reaches a target outside these, so α would run off to 0 or to infinity.
        let (lowest, highest) = (if discrete { 0.0 } else { -1e6 }, spec.actions.largest_entropy());
        let target = self.temperature.target_entropy;
        let allowed =
            format_args!("above {lowest} and below {highest:.4}, the entropy of random actions");
        require(target > lowest && target < highest, "temperature.target_entropy", target, allowed)
    }
}

#[cfg(test)]
mod tests {
    use maxent_core::ActionSpace;

    use super::*;

    fn spec(actions: ActionSpace) -> EnvSpec {
        EnvSpec { state_dim: 2, goal_dim: 0, actions, max_steps: Some(50) }
    }

    #[test]
    fn every_number_refuses_nan_or_a_negative_value_by_name() {
        let spec = spec(ActionSpace::Discrete(2));
        let config = Config::for_spec(&spec);
        config.check(&spec).unwrap();
        let numbers = config
            .entries()
            .into_iter()
            .filter(|(_, value)| value.is_float() || value.is_integer());
        for (key, _) in numbers {
            for bad in ["nan", "-1"] {
                let mut config = config.clone();
                let refusal = match config.set(&key, bad) {
                    Ok(()) => config.check(&spec).expect_err(&key).to_string(),
                    Err(error) => error.to_string(),
                };
                assert!(refusal.contains(&format!("`{key}`")), "{key} = {bad}: {refusal}");
            }
        }
    }

    #[test]
    fn a_discrete_target_entropy_must_be_reachable() {
        let spec = spec(ActionSpace::Discrete(2));
        let mut config = Config::for_spec(&spec);
        for (target, allowed) in [(0.0, false), (-1.0, false), (2f64.ln(), false), (0.5822, true)] {
            config.temperature.target_entropy = target;
            assert_eq!(config.check(&spec).is_ok(), allowed, "{target}");
        }
    }

    #[test]
    fn settings_that_do_not_suit_the_task_are_refused() {
        let spec = spec(ActionSpace::unit_box(1));
        for (key, value) in [("algo", "soft-q"), ("replay", "mep"), ("her.strategy", "final")] {
            let mut config = Config::for_spec(&spec);
            config.set(key, value).unwrap();
            assert_eq!(config.check(&spec).unwrap_err().name, key);
        }
    }
}
