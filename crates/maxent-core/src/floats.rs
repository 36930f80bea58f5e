//! Saves a `Vec<f32>` as one run of little-endian bytes: `#[serde(with = "maxent_core::floats")]`.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

const _: () = assert!(cfg!(target_endian = "little"), "saved files are little-endian");

/// Numbers that are saved that way inside a list or a map.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Floats(#[serde(with = "self")] pub Vec<f32>);

/// Writes the numbers' bytes.
pub fn serialize<S: Serializer>(values: &[f32], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytemuck::cast_slice(values))
}

/// Reads what [`serialize`] wrote.
pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<f32>, D::Error> {
    from_bytes(&serde_bytes::ByteBuf::deserialize(deserializer)?)
        .ok_or_else(|| D::Error::custom("an array of f32 ends in the middle of a number"))
}

/// The numbers in little-endian `bytes`, or `None` if the last one is cut off.
pub fn from_bytes(bytes: &[u8]) -> Option<Vec<f32>> {
    let (numbers, rest) = bytes.as_chunks();
    rest.is_empty().then(|| numbers.iter().copied().map(f32::from_le_bytes).collect())
}
