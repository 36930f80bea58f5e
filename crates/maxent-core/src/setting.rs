use std::{fmt::Display, ops::RangeInclusive};

/// A setting whose value is not allowed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("`{name}` is {value}, but must be {allowed}")]
pub struct SettingError {
    /// The setting's key.
    pub name: String,
    /// The value that it was given.
    pub value: String,
    /// What is allowed, in words.
    pub allowed: String,
}

/// Refuses a setting unless `holds`. State what must hold, so that NaN fails.
pub fn require(
    holds: bool,
    name: &str,
    value: impl Display,
    allowed: impl Display,
) -> Result<(), SettingError> {
    if holds {
        return Ok(());
    }
    Err(SettingError { name: name.into(), value: value.to_string(), allowed: allowed.to_string() })
}

/// Refuses a setting outside `range`, and NaN.
pub fn require_within<T: PartialOrd + Display>(
    name: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), SettingError> {
    let (low, high) = (range.start(), range.end());
    require(range.contains(&value), name, &value, format_args!("from {low} to {high}"))
}

/// The known name that `typed` most resembles, if any does.
pub fn nearest_name<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    known
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&typed, &name.to_lowercase()), name))
        .filter(|(likeness, _)| *likeness > 0.7)
        .max_by(|left, right| left.0.total_cmp(&right.0))
        .map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nan_is_outside_every_range() {
        let error = require_within("gamma", f64::NAN, 0.0..=1.0).unwrap_err();
        assert_eq!(error.to_string(), "`gamma` is NaN, but must be from 0 to 1");
    }

    #[test]
    fn only_a_similar_name_is_suggested() {
        assert_eq!(nearest_name("Gama", ["batch", "gamma"]), Some("gamma"));
        assert_eq!(nearest_name("xyz", ["batch", "gamma"]), None);
    }
}
