use maxent_core::{EnvSpec, SettingError, require_within};
use serde::{Deserialize, Serialize};

/// TOML's integers are signed.
pub(super) const LARGEST_INTEGER: u64 = i64::MAX as u64;

/// When and how the policy is evaluated, on seeded episodes that are not trained on.
///
/// With `every` and `episodes` both automatic, the evaluations on the way take about a tenth of the
/// steps that training does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct EvalConfig {
    /// Steps between evaluations; 0 evaluates only at the end. See [`AUTO_EVERY`](Self::AUTO_EVERY).
    #[serde(with = "or_auto")]
    pub every: u64,
    /// Episodes in each. See [`AUTO_EPISODES`](Self::AUTO_EPISODES).
    #[serde(with = "or_auto")]
    pub episodes: usize,
    /// Copies of the task that run them side by side; 0 uses the first training environment.
    pub envs: usize,
    /// Whether actions are drawn from the policy, in place of the likeliest.
    #[serde(default)]
    pub stochastic: bool,
    /// Which rate of success `until_success` goes by.
    #[serde(default)]
    pub success: SuccessAt,
}

/// When an episode counts as a success.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SuccessAt {
    /// If its last step is one.
    #[default]
    Last,
    /// If any of its steps is one.
    Any,
}

impl Default for EvalConfig {
    fn default() -> Self {
        let (every, episodes) = (Self::AUTO_EVERY, Self::AUTO_EPISODES);
        Self { every, episodes, envs: 2, stochastic: false, success: SuccessAt::Last }
    }
}

impl EvalConfig {
    /// `auto`: every 5,000 steps, or less often where episodes are long.
    pub const AUTO_EVERY: u64 = u64::MAX;
    /// `auto`: [as usual](Self::usual_episodes), but none starts after 10,000 steps.
    pub const AUTO_EPISODES: usize = usize::MAX;
    /// The shortest automatic interval.
    pub const USUAL_INTERVAL: u64 = 5000;

    /// The most episodes of an automatic evaluation.
    pub fn usual_episodes(spec: &EnvSpec) -> usize {
        if spec.has_goals() { 100 } else { 20 }
    }

    pub(crate) fn check(&self) -> Result<(), SettingError> {
        if self.every != Self::AUTO_EVERY {
            require_within("eval.every", self.every, 0..=LARGEST_INTEGER)?;
        }
        if self.episodes != Self::AUTO_EPISODES {
            require_within("eval.episodes", self.episodes, 1..=1_000_000)?;
        }
        require_within("eval.envs", self.envs, 0..=4096)
    }
}

/// A count whose largest value is written as `auto`.
mod or_auto {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub trait Count: Copy + PartialEq + TryFrom<u64> + serde::Serialize {
        const AUTO: Self;
    }

    impl Count for u64 {
        const AUTO: Self = Self::MAX;
    }

    impl Count for usize {
        const AUTO: Self = Self::MAX;
    }

    pub fn serialize<C: Count, S: Serializer>(count: &C, serializer: S) -> Result<S::Ok, S::Error> {
        if *count == C::AUTO {
            serializer.serialize_str("auto")
        } else {
            count.serialize(serializer)
        }
    }

    pub fn deserialize<'de, C: Count, D: Deserializer<'de>>(from: D) -> Result<C, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Written {
            Whole(u64),
            Real(f64),
            Word(String),
        }
        let count = match Written::deserialize(from) {
            Ok(Written::Whole(count)) => count.try_into().ok(),
            Ok(Written::Real(real)) if real as u64 as f64 == real => (real as u64).try_into().ok(),
            Ok(Written::Word(word)) if word.trim().eq_ignore_ascii_case("auto") => Some(C::AUTO),
            _ => None,
        };
        count.ok_or_else(|| {
            D::Error::custom("expected a whole number that is not negative, or auto")
        })
    }
}
