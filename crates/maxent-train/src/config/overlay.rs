//! Changing a config by text: TOML files and `KEY=VALUE`.

use maxent_core::nearest_name;
use toml::{Table, Value};

use super::Config;

/// The only settings that a config may lack.
const OPTIONAL_KEYS: [&str; 2] = ["until_success", "until_return"];

/// The settings that came after 0.1.0, with the values that give its learner.
const FIRST_LEARNER: &str = include_str!("first_learner.toml");

/// Stable-Baselines3's names for our settings.
const OTHER_NAMES: [(&str, &str); 20] = [
    ("activation_fn", "activation"),
    ("buffer_size", "capacity"),
    ("ent_coef", "temperature.initial"),
    ("env_kwargs", "env.kwargs"),
    ("env_wrapper", "env.wrappers"),
    ("eval_freq", "eval.every"),
    ("goal_selection_strategy", "her.strategy"),
    ("gradient_steps", "updates_per_step"),
    ("learning_rate", "lr"),
    ("learning_starts", "warmup_steps"),
    ("max_episode_steps", "time_limit"),
    ("n_envs", "envs"),
    ("n_eval_episodes", "eval.episodes"),
    ("n_sampled_goal", "her.hindsight_share"),
    ("n_timesteps", "steps"),
    ("net_arch", "hidden"),
    ("policy_delay", "policy_every"),
    ("target_update_interval", "target_every"),
    ("total_timesteps", "steps"),
    ("train_freq", "updates_per_step"),
];

/// Text that is not a valid change to a [`Config`].
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// The text is not TOML.
    #[error("{0}")]
    Syntax(String),
    /// No setting has this name.
    #[error("there is no setting `{key}`{}", nearest.as_ref().map_or(String::new(), |near| format!("; did you mean `{near}`?")))]
    UnknownKey {
        /// The name, with dots between its parts.
        key: String,
        /// The most similar setting.
        nearest: Option<String>,
    },
    /// The value is of the wrong kind.
    #[error("`{key}` cannot be {value}: {reason}")]
    BadValue {
        /// The setting.
        key: String,
        /// The value, as TOML.
        value: String,
        /// What was expected.
        reason: String,
    },
}

/// A value as people type it on a command line: TOML, where words need no quotes and lists no brackets.
pub fn typed_value(text: &str) -> Value {
    let text = text.trim();
    let parsed = text.parse().or_else(|_| format!("[{text}]").parse());
    // TOML has no `.5`, but people type it.
    parsed.unwrap_or_else(|_| text.parse().map_or_else(|_| text.into(), Value::Float))
}

impl Config {
    /// All settings as TOML.
    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("a config is plain data")
    }

    /// Overrides the settings that a TOML document names. After an error nothing has changed.
    ///
    /// A document that names most settings, and none that came after 0.1.0, is a run's file from
    /// then, and brings that version's learner.
    pub fn apply_toml(&mut self, text: &str) -> Result<(), ConfigError> {
        self.apply_table(text.parse().map_err(|error| ConfigError::Syntax(format!("{error}")))?)
    }

    /// Like [`apply_toml`](Self::apply_toml), for a document that is already parsed.
    pub fn apply_table(&mut self, table: Table) -> Result<(), ConfigError> {
        let (mut changed, given) = (self.clone(), flatten(table));
        let later = flatten(FIRST_LEARNER.parse().expect("tests read such a file"));
        let is_older = 2 * given.len() > self.entries().len()
            && given.iter().all(|(key, _)| later.iter().all(|(new, _)| new != key));
        for (key, value) in later.into_iter().filter(|_| is_older).chain(given) {
            changed = changed.with(&key, value)?;
        }
        *self = changed;
        Ok(())
    }

    /// Overrides one setting, as in `set("her.strategy", "final")` or `set("hidden", "64,64")`.
    /// Words need no quotes, and lists no brackets.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), ConfigError> {
        *self = self.with(key.trim(), typed_value(value))?;
        Ok(())
    }

    /// Each setting's dotted name and value.
    pub(crate) fn entries(&self) -> Vec<(String, Value)> {
        Table::try_from(self).map(flatten).unwrap_or_default()
    }

    fn with(&self, key: &str, value: Value) -> Result<Self, ConfigError> {
        let shown = value.to_string();
        let bad_value = |reason: &str| ConfigError::BadValue {
            key: key.into(),
            value: shown.clone(),
            reason: reason.trim().into(),
        };
        let mut table = Table::try_from(self).map_err(|error| bad_value(&error.to_string()))?;
        if OPTIONAL_KEYS.contains(&key) {
            if value.as_str().is_some_and(|word| word.eq_ignore_ascii_case("none")) {
                table.remove(key);
                return Ok(table.try_into().expect("a config may lack it"));
            }
            table.insert(key.into(), Value::Float(0.0));
        }
        let slot = match key.split_once('.') {
            Some((section, name)) => {
                table.get_mut(section).and_then(|section| section.get_mut(name))
            }
            None => table.get_mut(key),
        };
        let slot = slot.filter(|slot| !slot.is_table()).ok_or_else(|| self.unknown_key(key))?;
        *slot = match (&*slot, value) {
            // `steps = 1e6`
            (Value::Integer(_), Value::Float(real)) if real as i64 as f64 == real => {
                (real as i64).into()
            }
            (Value::Array(_), Value::Integer(only)) => vec![only].into(),
            (_, Value::String(word)) => word.trim().to_lowercase().into(),
            (_, value) => value,
        };
        table.try_into().map_err(|error: toml::de::Error| bad_value(error.message()))
    }

    fn unknown_key(&self, key: &str) -> ConfigError {
        let entries = self.entries();
        let known = || entries.iter().map(|(known, _)| known.as_str()).chain(OPTIONAL_KEYS);
        let name = |dotted: &str| dotted.rsplit('.').next().map(str::to_lowercase);
        let in_another_section = known().find(|known| name(known) == name(key));
        let elsewhere = OTHER_NAMES.iter().find(|(theirs, _)| name(theirs) == name(key));
        let nearest = elsewhere
            .map(|(_, ours)| *ours)
            .or(in_another_section)
            .or_else(|| nearest_name(key, known()));
        ConfigError::UnknownKey { key: key.into(), nearest: nearest.map(String::from) }
    }
}

fn flatten(table: Table) -> Vec<(String, Value)> {
    let entries = table.into_iter().flat_map(|(key, value)| match value {
        Value::Table(section) => flatten(section)
            .into_iter()
            .map(|(name, value)| (format!("{key}.{name}"), value))
            .collect(),
        value => vec![(key, value)],
    });
    entries.collect()
}

#[cfg(test)]
mod tests {
    use maxent_core::{ActionSpace, EnvSpec};

    use super::*;

    fn defaults() -> Config {
        let actions = ActionSpace::unit_box(2);
        Config::for_spec(&EnvSpec { state_dim: 2, goal_dim: 2, actions, max_steps: Some(50) })
    }

    fn applied(text: &str) -> Result<Config, ConfigError> {
        let mut config = defaults();
        config.apply_toml(text).map(|()| config)
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let clean =
            applied("algo = \"ddpg\"\nsteps = 1000\n[her]\nstrategy = \"final\"\n").unwrap();
        assert_ne!(clean, defaults());
        let saved =
            "\u{feff}algo='DDPG'  \r\n\r\n\tsteps = 1e3 # budget\r\nher.strategy = \"Final\"";
        assert_eq!(applied(saved).unwrap(), clean);
    }

    #[test]
    fn a_printed_config_reads_back_equal() {
        let mut config = defaults();
        for (key, value) in
            [("until_success", ".9"), ("hidden", "8, 4"), ("gamma", "1"), ("replay", "per")]
        {
            config.set(key, value).unwrap();
        }
        assert_eq!((config.until_success, &config.hidden[..]), (Some(0.9), &[8, 4][..]));
        assert_eq!(applied(&config.to_toml()).unwrap(), config);
    }

    #[test]
    fn a_whole_file_of_the_first_version_brings_its_learner() {
        let later = flatten(FIRST_LEARNER.parse().unwrap());
        let kept = defaults().entries().into_iter();
        let kept = kept.filter(|(key, _)| later.iter().all(|(new, _)| new != key));
        let old: String = kept.map(|(key, value)| format!("{key} = {value}\n")).collect();
        let in_a_checkpoint: Config = toml::from_str(&old).unwrap();
        assert_ne!(in_a_checkpoint, defaults());
        assert_eq!(applied(&old).unwrap(), in_a_checkpoint);
        assert_eq!(applied("seed = 0").unwrap(), defaults());
    }

    #[test]
    fn an_unknown_key_suggests_the_nearest() {
        for (text, expected) in [
            ("gama = 0.9", "gamma"),
            ("batch_size = 64", "batch"),
            ("learning_rate = 0.1", "lr"),
            ("learning_starts = 5", "warmup_steps"),
            ("policy_kwargs.net_arch = [8]", "hidden"),
            ("[mep]\nrank_powr = 2", "mep.rank_power"),
            ("rank_power = 2", "mep.rank_power"),
            ("[eval]\nlr = 0.1", "lr"),
        ] {
            let message = applied(text).unwrap_err().to_string();
            assert!(message.ends_with(&format!("did you mean `{expected}`?")), "{message}");
        }
    }

    #[test]
    fn a_bad_value_names_its_key_and_changes_nothing() {
        let mut config = defaults();
        let message = config.apply_toml("batch = 8\nreplay = \"best\"").unwrap_err().to_string();
        assert!(message.contains("`replay`") && message.contains("uniform"), "{message}");
        assert_eq!(config, defaults());
    }
}
