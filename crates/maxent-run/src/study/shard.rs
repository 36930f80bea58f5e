use std::str::FromStr;

/// Every `count`-th run of a study, from the `index`-th on.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    pub(super) index: usize,
    pub(super) count: usize,
}

/// From `I/N`.
impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').and_then(|(index, count)| {
            Some(Self { index: index.trim().parse().ok()?, count: count.trim().parse().ok()? })
        });
        numbers
            .filter(|shard| shard.index < shard.count)
            .ok_or("expected I/N, with I from 0 to N − 1".into())
    }
}
