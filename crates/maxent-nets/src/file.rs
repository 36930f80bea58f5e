//! A policy as a safetensors file.

use std::{collections::HashMap, fs, io::Write, ops::Range, path::Path};

use burn::tensor::Device;
use maxent_core::{EnvSpec, Layout, floats, write_atomically};
use maxent_loss::CriticMix;
use maxent_ops::{Block, Blueprint, StackLayout};
use safetensors::{Dtype, SafeTensors, tensor::TensorView};
use serde::{Deserialize, Serialize};

use crate::{
    AnyNetwork, DenseStack, Head, InputScaling, Network, Origin, Policy, PolicyError, Readout,
    download, upload,
};

const FORMAT: u32 = 2;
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
    #[serde(default)]
    blueprint: Option<Blueprint>,
    #[serde(default)]
    readout: Option<Readout>,
    /// What format 1 had in place of the blueprint.
    #[serde(default, skip_serializing)]
    layout: Option<StackLayout>,
    #[serde(default)]
    names: Option<Layout>,
    #[serde(default)]
    origin: Option<Origin>,
    #[serde(default)]
    critics: Option<Critics>,
}

/// Their tensors follow the policy's.
#[derive(Serialize, Deserialize)]
struct Critics {
    blueprint: Blueprint,
    readout: Option<Readout>,
    mix: CriticMix,
}

impl Critics {
    fn parts_after(&self, earlier: &[Part]) -> Vec<Part> {
        let start = earlier.iter().map(|part| part.range.end).max().unwrap_or(0);
        let moved = |Part { name, shape, range }| {
            let range = start + range.start..start + range.end;
            Part { name: format!("critics.{name}"), shape, range }
        };
        dense_parts(&self.blueprint).into_iter().map(moved).collect()
    }
}

/// One named tensor of the file.
struct Part {
    name: String,
    shape: Vec<usize>,
    range: Range<usize>,
}

/// The tensors of a dense stack, whose statistics lie after its weights. A norm counts as part of
/// the linear layer that it follows.
fn dense_parts(blueprint: &Blueprint) -> Vec<Part> {
    let mut parts = Vec::new();
    for member in 0..blueprint.members {
        let weights = member * blueprint.weights_per_member();
        let statistics = blueprint.weight_count() + member * blueprint.statistics_per_member();
        let (mut layers, mut after_linear) = (0, false);
        for placed in blueprint.placed() {
            let is_linear = matches!(placed.block, Block::Linear(_));
            layers += usize::from(placed.parts().next().is_some() && (is_linear || !after_linear));
            after_linear = is_linear;
            let own = placed.parts().map(|part| (weights, part));
            let own = own.chain(placed.statistics().map(|part| (statistics, part)));
            parts.extend(own.map(|(start, part)| Part {
                name: format!("members.{member}.layers.{}.{}", layers - 1, part.name),
                shape: part.shape,
                range: start + part.range.start..start + part.range.end,
            }));
        }
    }
    parts
}

/// In format 1 they go by their place, and since then by their name.
fn custom_parts(network: &AnyNetwork, format: u32) -> Vec<Part> {
    let mut end = 0;
    let named = network.parameters().into_iter().zip(network.parameter_names());
    let parts = named.enumerate().map(|(index, (parameter, name))| {
        let [len] = parameter.dims();
        end += len;
        let name = if format == 1 { index.to_string() } else { name };
        Part { name: format!("parameters.{name}"), shape: vec![len], range: end - len..end }
    });
    let mut parts: Vec<_> = parts.collect();
    if format > 1 {
        parts.sort_by(|left, right| left.name.cmp(&right.name));
    }
    parts
}

fn checksum(description: &str, parts: &[Part], weights: &[f32]) -> u32 {
    parts.iter().fold(crc32c::crc32c(description.as_bytes()), |sum, part| {
        crc32c::crc32c_append(sum, bytemuck::cast_slice(&weights[part.range.clone()]))
    })
}

impl Policy {
    /// Writes the policy as a safetensors file, replacing any file there all at once.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), PolicyError> {
        write_file(path.as_ref(), &self.to_bytes())
    }

    /// The contents of that file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let blueprint_of =
            |network: &AnyNetwork| network.downcast().map(DenseStack::blueprint).cloned();
        let blueprint = blueprint_of(&self.network);
        let mut parts =
            blueprint.as_ref().map_or_else(|| custom_parts(&self.network, FORMAT), dense_parts);
        let critics = self.critics.as_ref().and_then(|(network, mix)| {
            Some(Critics {
                blueprint: blueprint_of(network)?,
                readout: network.readout(),
                mix: *mix,
            })
        });
        parts.extend(
            critics.as_ref().map(|critics| critics.parts_after(&parts)).unwrap_or_default(),
        );
        let networks =
            [&self.network].into_iter().chain(self.critics.iter().map(|(network, _)| network));
        let weights: Vec<f32> =
            networks.flat_map(AnyNetwork::parameters).flat_map(download).collect();
        let (spec, scaling) = (self.spec.clone(), self.scaling.clone());
        let (head, names, origin) = (self.head, self.layout.clone(), self.origin.clone());
        let description = json(&Description {
            spec,
            scaling,
            head,
            blueprint,
            readout: self.network.readout(),
            layout: None,
            names,
            origin,
            critics,
        });
        let checksum = checksum(&description, &parts, &weights);
        let envelope = json(&Envelope { format: FORMAT, checksum, description });
        let tensors = parts.into_iter().map(|part| {
            let view =
                TensorView::new(Dtype::F32, part.shape, bytemuck::cast_slice(&weights[part.range]));
            (part.name, view.expect("a part's shape fits its range"))
        });
        safetensors::serialize(tensors, Some(HashMap::from([(KEY.into(), envelope)])))
            .expect("its tensors are well formed")
    }

    /// Reads a policy on the built-in network.
    pub fn load(path: impl AsRef<Path>, device: &Device) -> Result<Self, PolicyError> {
        Self::open(path, None, device)
    }

    /// Reads a policy that was trained on your own network. `network` gives its shape, and takes
    /// the parameters by the names of its fields.
    pub fn load_with(
        path: impl AsRef<Path>,
        network: impl Network,
        device: &Device,
    ) -> Result<Self, PolicyError> {
        Self::open(path, Some(AnyNetwork::new(network)), device)
    }

    /// [`load_with`](Self::load_with) your `own` network if there is one, or else [`load`](Self::load).
    pub fn open(
        path: impl AsRef<Path>,
        own: Option<AnyNetwork>,
        device: &Device,
    ) -> Result<Self, PolicyError> {
        read(path.as_ref(), |bytes| decode(bytes, own, device))
    }

    /// The [origin](Self::origin) of a saved policy, whatever its network. The built-in one is checked whole.
    pub fn origin_in(
        path: impl AsRef<Path>,
        device: &Device,
    ) -> Result<Option<Origin>, PolicyError> {
        read(path.as_ref(), |bytes| match describe(bytes)?.1 {
            Description { blueprint: None, layout: None, origin, .. } => Ok(origin),
            _ => Ok(decode(bytes, None, device)?.origin),
        })
    }

    /// Like [`open`](Self::open), from the contents of the file.
    pub fn from_bytes(
        bytes: &[u8],
        own: Option<AnyNetwork>,
        device: &Device,
    ) -> Result<Self, PolicyError> {
        decode(bytes, own, device)
            .map_err(|reason| PolicyError::Mismatch(format!("the policy {reason}")))
    }
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("plain structs always serialise")
}

pub(crate) fn write_file(path: &Path, bytes: &[u8]) -> Result<(), PolicyError> {
    write_atomically(path, |file| file.write_all(bytes))
        .map_err(|cause| PolicyError::Io { path: path.into(), cause })
}

fn read<T>(path: &Path, decode: impl FnOnce(&[u8]) -> Result<T, String>) -> Result<T, PolicyError> {
    let bytes = fs::read(path).map_err(|cause| PolicyError::Io { path: path.into(), cause })?;
    decode(&bytes).map_err(|reason| PolicyError::Unreadable { path: path.into(), reason })
}

fn damaged(cause: impl std::fmt::Display) -> String {
    format!("is damaged, or is not a maxent policy: {cause}")
}

fn describe(bytes: &[u8]) -> Result<(Envelope, Description), String> {
    let (_, header) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
    let envelope = header.metadata().as_ref().and_then(|metadata| metadata.get(KEY));
    let envelope = envelope.ok_or_else(|| damaged("it has no description"))?;
    let envelope: Envelope = serde_json::from_str(envelope).map_err(damaged)?;
    if envelope.format == 0 {
        return Err(damaged("it has format 0"));
    }
    if envelope.format > FORMAT {
        let found = envelope.format;
        return Err(format!(
            "has format {found}, newer than this version's {FORMAT}; upgrade maxent"
        ));
    }
    let description = serde_json::from_str(&envelope.description).map_err(damaged)?;
    Ok((envelope, description))
}

fn decode(bytes: &[u8], custom: Option<AnyNetwork>, device: &Device) -> Result<Policy, String> {
    let ((envelope, description), device) = (describe(bytes)?, &device.clone().without_autodiff());
    let Description { spec, scaling, head, blueprint, readout, layout, names, origin, critics } =
        description;
    let blueprint = blueprint.or(layout.map(Blueprint::from));

    let tensors = SafeTensors::deserialize(bytes).map_err(damaged)?;
    let mut parts = match (&blueprint, &custom) {
        (Some(blueprint), None) if blueprint.inputs == scaling.feature_dim() => {
            dense_parts(blueprint)
        }
        (Some(_), None) => return Err(damaged("its network does not fit its inputs")),
        (None, Some(network)) => custom_parts(network, envelope.format),
        (None, None) => {
            return Err("holds a custom network; open it with `Policy::load_with`".into());
        }
        (Some(_), Some(_)) => {
            return Err("holds the built-in network; open it with `Policy::load`".into());
        }
    };
    let own_parts = parts.len();
    parts.extend(critics.as_ref().map(|critics| critics.parts_after(&parts)).unwrap_or_default());
    let mut arrays = Vec::new();
    for Part { name, shape, range } in &parts {
        let tensor = tensors.tensor(name).ok().filter(|tensor| tensor.shape() == shape);
        let values = tensor.filter(|tensor| tensor.dtype() == Dtype::F32);
        let values = values.and_then(|tensor| floats::from_bytes(tensor.data()));
        let values = values.ok_or_else(|| format!("has no tensor `{name}` of shape {shape:?}"))?;
        arrays.push((range.start, values));
    }
    if tensors.len() > parts.len() {
        return Err(format!("has {} tensors, and the network {}", tensors.len(), parts.len()));
    }
    arrays.sort_by_key(|(start, values)| (*start, values.len()));
    let arrays: Vec<Vec<f32>> = arrays.into_iter().map(|(_, values)| values).collect();
    let weights = arrays.concat();
    if checksum(&envelope.description, &parts, &weights) != envelope.checksum {
        return Err(damaged("its checksum does not match"));
    }

    let flat = |values: &[f32]| upload(values.to_vec(), [values.len()], device);
    let dense = |blueprint: Blueprint, arrays: &[Vec<f32>]| {
        let mut weights = arrays.concat();
        let statistics = weights.split_off(blueprint.weight_count());
        let stack = DenseStack::from_weights(blueprint, weights.clone(), device);
        let parameters =
            [&weights[..], &statistics].into_iter().filter(|values| !values.is_empty());
        AnyNetwork::new(stack).with_parameters(&parameters.map(flat).collect::<Vec<_>>())
    };
    let (own, of_critics) = arrays.split_at(own_parts);
    let network = match (blueprint, custom) {
        (Some(blueprint), _) => dense(blueprint, own),
        (None, custom) => {
            let parameters: Vec<_> = own.iter().map(|values| flat(values)).collect();
            custom.expect("checked with the parts").with_parameters(&parameters)
        }
    };
    let network = network.with_readout(readout);
    let mut policy = Policy::new(spec, scaling, head, network, device).map_err(damaged)?;
    if let Some(Critics { blueprint, readout, mix }) = critics {
        policy = policy.with_critics(dense(blueprint, of_critics).with_readout(readout), mix);
    }
    policy.with_origin(origin).with_layout(names).map_err(damaged)
}
