use std::fmt;

/// A GPU, or a driver that stands in for one, as one graphics API shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Adapter {
    /// Its own name.
    pub name: String,
    /// The graphics API, such as `vulkan`.
    pub api: String,
    /// Whether it computes on the CPU, where `cpu` is far faster.
    pub is_software: bool,
}

impl fmt::Display for Adapter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.is_software { ", software" } else { "" };
        write!(formatter, "{} ({}{kind})", self.name, self.api)
    }
}
