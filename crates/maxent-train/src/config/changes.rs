//! What differs between two configs, and what may differ once a run has started.

use std::{collections::BTreeMap, fmt};

use super::Config;

/// Nothing that a checkpoint holds depends on these. A name that ends in a dot is a whole section.
const CHANGEABLE: [&str; 21] = [
    "steps",
    "until_success",
    "until_return",
    "time_limit",
    "capacity",
    "precision",
    "read_every",
    "batch",
    "lr",
    "lr_falls_after",
    "lr_falls_to",
    "tau",
    "target_every",
    "policy_every",
    "action_penalty",
    "eval.",
    "exploration.",
    "temperature.tuned",
    "temperature.floor",
    "temperature.relative_floor",
    "temperature.target_entropy",
];

/// Trained networks, or the meaning of their inputs and outputs, depend on these.
const INHERITED: [&str; 14] = [
    "algo",
    "hidden",
    "activation",
    "layer_norm",
    "batch_norm",
    "policy_norm",
    "unit_weights",
    "atoms",
    "critics",
    "normalize",
    "robust_inputs",
    "value_units",
    "goal_offset",
    "policy_tau",
];

/// One setting that differs between two configs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// Its name, with dots between the parts.
    pub key: String,
    /// Its earlier value as TOML, or `none`.
    pub before: String,
    /// Its later value.
    pub after: String,
}

impl Change {
    /// Refuses a change from the run whose networks a new one starts with.
    pub(crate) fn check_on_inheriting(&self) -> Result<(), String> {
        (!INHERITED.contains(&&*self.key)).ok_or_else(|| {
            format!("a run that starts from another has its networks, and cannot change {self}; undo that, or train anew")
        })
    }

    /// Refuses a change that a run cannot take once it has started.
    pub(crate) fn check_on_resume(&self) -> Result<(), String> {
        let covers =
            |name: &&str| *name == self.key || (name.ends_with('.') && self.key.starts_with(name));
        CHANGEABLE.iter().any(covers).ok_or_else(|| {
            let allowed = CHANGEABLE.join(", ").replace(".,", ".*,");
            format!("a run that has started cannot change {self}; undo that, or train anew. These can change: {allowed}")
        })
    }
}

impl fmt::Display for Change {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "`{}` from {} to {}", self.key, self.before, self.after)
    }
}

impl Config {
    /// The settings that differ from `before`, by name.
    pub fn changes_from(&self, before: &Self) -> Vec<Change> {
        let mut values = BTreeMap::<String, [Option<String>; 2]>::new();
        for (side, config) in [before, self].into_iter().enumerate() {
            for (key, value) in config.entries() {
                values.entry(key).or_default()[side] = Some(value.to_string());
            }
        }
        let changed = values.into_iter().filter(|(_, [before, after])| before != after);
        let change = |(key, sides): (String, [Option<String>; 2])| {
            let [before, after] = sides.map(|value| value.unwrap_or("none".into()));
            Change { key, before, after }
        };
        changed.map(change).collect()
    }
}
