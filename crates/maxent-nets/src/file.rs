//! A policy as a safetensors file.

use std::{collections::HashMap, fs, io::Write, ops::Range, path::Path};

use burn::tensor::Device;
use maxent_core::{EnvSpec, floats, write_atomically};
use maxent_ops::StackLayout;
use safetensors::{Dtype, SafeTensors, tensor::TensorView};
use serde::{Deserialize, Serialize};

use crate::{
    AnyNetwork, DenseStack, Head, InputScaling, Network, Policy, PolicyError, download, upload,
};

const FORMAT: u32 = 1;
/// The only metadata key. With several, their order and so the file's bytes would vary.
const KEY: &str = "maxent";

#[derive(Serialize, Deserialize)]
struct Envelope {
    format: u32,
    /// CRC-32C of the description and then of all tensor data.
    #[serde(default)]
    checksum: u32,
    /// A [`Description`] as JSON.
    #[serde(default)]
    description: String,
}

#[derive(Serialize, Deserialize)]
struct Description {
    spec: EnvSpec,
    scaling: InputScaling,
    head: Head,
    /// `None` for a user's own network.
    layout: Option<StackLayout>,
}

/// One named tensor of the file.
pub(crate) struct Part {
    pub name: String,
    pub shape: Vec<usize>,
    pub range: Range<usize>,
}

/// The tensors of one member of a dense stack, in the order of its flat weights.
pub(crate) fn layer_parts(layout: &StackLayout, member: usize) -> Vec<Vec<Part>> {
    let start = member * layout.weights_per_member();
    let parts = layout.layers().enumerate().map(|(index, layer)| {
        let vector = || vec![layer.outputs];
        [
            ("weight", vec![layer.inputs, layer.outputs], layer.matrix()),
            ("bias", vector(), layer.bias()),
            ("gain", vector(), layer.gain()),
            ("shift", vector(), layer.shift()),
        ]
        .into_iter()
        .filter(|(_, _, range)| !range.is_empty())
        .map(|(name, shape, range)| Part {
            name: format!("members.{member}.layers.{index}.{name}"),
            shape,
            range: start + range.start..start + range.end,
        })
        .collect()
    });
    parts.collect()
}

fn dense_parts(layout: &StackLayout) -> Vec<Part> {
    (0..layout.members).flat_map(|member| layer_parts(layout, member)).flatten().collect()
}

fn custom_parts(network: &AnyNetwork) -> Vec<Part> {
    let mut end = 0;
    let parts = network.parameters().into_iter().enumerate().map(|(index, parameter)| {
        let [len] = parameter.dims();
        end += len;
        Part { name: format!("parameters.{index}"), shape: vec![len], range: end - len..end }
    });
    parts.collect()
}

fn checksum(description: &str, weights: &[f32]) -> u32 {
    crc32c::crc32c_append(crc32c::crc32c(description.as_bytes()), bytemuck::cast_slice(weights))
}

impl Policy {
    /// Writes the policy as a safetensors file, replacing any file there all at once.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), PolicyError> {
        let layout = self.network.downcast::<DenseStack>().map(|stack| stack.layout().clone());
        let parts = layout.as_ref().map_or_else(|| custom_parts(&self.network), dense_parts);
        let weights: Vec<f32> = self.network.parameters().into_iter().flat_map(download).collect();
        let (spec, scaling) = (self.spec.clone(), self.scaling.clone());
        let description = json(&Description { spec, scaling, head: self.head, layout });
        let checksum = checksum(&description, &weights);
        let envelope = json(&Envelope { format: FORMAT, checksum, description });
        let tensors = parts.into_iter().map(|part| {
            let view =
                TensorView::new(Dtype::F32, part.shape, bytemuck::cast_slice(&weights[part.range]));
            (part.name, view.expect("a part's shape fits its range"))
        });
        let bytes = safetensors::serialize(tensors, Some(HashMap::from([(KEY.into(), envelope)])));
        write_file(path.as_ref(), &bytes.map_err(|error| PolicyError::Mismatch(error.to_string()))?)
    }

    /// Reads a policy on the built-in network.
    pub fn load(path: impl AsRef<Path>, device: &Device) -> Result<Self, PolicyError> {
        read(path.as_ref(), None, device)
    }

    /// Reads a policy that was trained on your own network; `network` gives its shape.
    pub fn load_with(
        path: impl AsRef<Path>,
        network: impl Network,
        device: &Device,
    ) -> Result<Self, PolicyError> {
        read(path.as_ref(), Some(AnyNetwork::new(network)), device)
    }
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("plain structs always serialise")
}

pub(crate) fn write_file(path: &Path, bytes: &[u8]) -> Result<(), PolicyError> {
    write_atomically(path, |file| file.write_all(bytes))
        .map_err(|cause| PolicyError::Io { path: path.into(), cause })
}

fn read(path: &Path, custom: Option<AnyNetwork>, device: &Device) -> Result<Policy, PolicyError> {
    let bytes = fs::read(path).map_err(|cause| PolicyError::Io { path: path.into(), cause })?;
    decode(&bytes, custom, &device.clone().without_autodiff())
        .map_err(|reason| PolicyError::Unreadable { path: path.into(), reason })
}

fn decode(bytes: &[u8], custom: Option<AnyNetwork>, device: &Device) -> Result<Policy, String> {
    fn damaged(cause: impl std::fmt::Display) -> String {
        format!("is damaged, or is not a maxent policy: {cause}")
    }
    let (_, header) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
    let envelope = header.metadata().as_ref().and_then(|metadata| metadata.get(KEY));
    let envelope = envelope.ok_or_else(|| damaged("it has no description"))?;
    let envelope: Envelope = serde_json::from_str(envelope).map_err(damaged)?;
    if envelope.format > FORMAT {
        let found = envelope.format;
        return Err(format!(
            "has format {found}, newer than this version's {FORMAT}; upgrade maxent"
        ));
    }
    let Description { spec, scaling, head, layout } =
        serde_json::from_str(&envelope.description).map_err(damaged)?;

    let tensors = SafeTensors::deserialize(bytes).map_err(damaged)?;
    let parts = match (&layout, &custom) {
        (Some(layout), None) if layout.inputs == scaling.feature_dim() => dense_parts(layout),
        (Some(_), None) => return Err(damaged("its network does not fit its inputs")),
        (None, Some(network)) => custom_parts(network),
        (None, None) => {
            return Err("holds a custom network; open it with `Policy::load_with`".into());
        }
        (Some(_), Some(_)) => {
            return Err("holds the built-in network; open it with `Policy::load`".into());
        }
    };
    let mut weights = Vec::new();
    for Part { name, shape, .. } in &parts {
        let tensor = tensors.tensor(name).ok().filter(|tensor| tensor.shape() == shape);
        let values = tensor.filter(|tensor| tensor.dtype() == Dtype::F32);
        let values = values.and_then(|tensor| floats::from_bytes(tensor.data()));
        weights.extend(values.ok_or_else(|| format!("has no tensor `{name}` of shape {shape:?}"))?);
    }
    if checksum(&envelope.description, &weights) != envelope.checksum {
        return Err(damaged("its checksum does not match"));
    }

    let network = match (layout, custom) {
        (Some(layout), _) => AnyNetwork::new(DenseStack::from_weights(layout, weights, device)),
        (None, custom) => {
            let flat = |part: Part| upload(weights[part.range].to_vec(), [part.shape[0]], device);
            let parameters: Vec<_> = parts.into_iter().map(flat).collect();
            custom.expect("checked with the parts").with_parameters(&parameters)
        }
    };
    Policy::new(spec, scaling, head, network, device).map_err(damaged)
}
