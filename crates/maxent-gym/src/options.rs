use serde::{Deserialize, Serialize};
use toml::{Table, Value};

/// What makes an environment differ from the one that its name registers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct EnvOptions {
    /// The arguments of its constructor. The string `None` stands for Python's.
    pub kwargs: Table,
    /// From the inside out: the name of a class, or a table of its `name` and its arguments.
    pub wrappers: Vec<Value>,
}

impl EnvOptions {
    /// A line of TOML for each of the two that is not empty.
    pub fn to_toml(&self) -> String {
        let kwargs =
            (!self.kwargs.is_empty()).then(|| ("kwargs", Value::from(self.kwargs.clone())));
        let wrappers =
            (!self.wrappers.is_empty()).then(|| ("wrappers", self.wrappers.clone().into()));
        kwargs
            .into_iter()
            .chain(wrappers)
            .map(|(key, value)| format!("{key} = {value}\n"))
            .collect()
    }

    /// The JSON from which a worker makes the task `id`.
    pub(crate) fn order(&self, id: &str, renders: bool) -> String {
        let [kwargs, wrappers] = [self.kwargs.clone().into(), self.wrappers.clone().into()];
        let [id, kwargs, wrappers] = [id.into(), kwargs, wrappers].map(|value| json(&value));
        format!(r#"{{"id":{id},"kwargs":{kwargs},"wrappers":{wrappers},"renders":{renders}}}"#)
    }
}

/// Python's JSON, which has the infinities that `serde_json` would make `null`.
fn json(value: &Value) -> String {
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    match value {
        Value::String(text) if text == "None" => "null".into(),
        Value::String(text) => quoted(text),
        Value::Datetime(time) => quoted(&time.to_string()),
        Value::Float(real) => format!("{real:?}").replace("inf", "Infinity"),
        Value::Integer(_) | Value::Boolean(_) => value.to_string(),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(json)).join(",")),
        Value::Table(table) => {
            let entries = table.iter().map(|(key, item)| format!("{}:{}", quoted(key), json(item)));
            format!("{{{}}}", Vec::from_iter(entries).join(","))
        }
    }
}
