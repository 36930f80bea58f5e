//! Every combination of some lists of settings.

use anyhow::{Result, bail};
use toml::{Table, Value};

use crate::settings::insert;

/// Each setting's dotted name, and the values to try.
pub struct Grid(Vec<(String, Vec<Value>)>);

impl Grid {
    pub fn of(table: &Table) -> Result<Self> {
        let mut lists = Vec::new();
        for (key, value) in table {
            match value {
                Value::Array(values) if !values.is_empty() => {
                    lists.push((key.clone(), values.clone()))
                }
                Value::Table(section) => {
                    let inner = Self::of(section)?.0.into_iter();
                    lists.extend(inner.map(|(name, values)| (format!("{key}.{name}"), values)));
                }
                _ => bail!(
                    "`{key}` under `grid` is {value}, but must be a list of the values to try"
                ),
            }
        }
        Ok(Self(lists))
    }

    /// The number of combinations, which is 1 without any list.
    pub fn size(&self) -> usize {
        self.0.iter().fold(1, |size, (_, values)| size.saturating_mul(values.len()))
    }

    /// The settings of combination number `index`, and a `key=value` for each.
    pub fn combination(&self, mut index: usize) -> (Table, Vec<String>) {
        let (mut settings, mut names) = (Table::new(), Vec::new());
        for (key, values) in self.0.iter().rev() {
            let value = &values[index % values.len()];
            index /= values.len();
            names.insert(
                0,
                format!("{key}={}", value.as_str().map_or_else(|| value.to_string(), String::from)),
            );
            insert(&mut settings, key, value.clone());
        }
        (settings, names)
    }
}
