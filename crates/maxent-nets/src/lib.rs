//! Policy and Q networks on Burn, and the trained [`Policy`], which acts, saves itself as
//! safetensors and exports itself to ONNX without any of the training crates.
//!
//! ```no_run
//! use maxent_nets::{Device, Observation, Policy};
//!
//! let policy = Policy::load("runs/pendulum/policy.safetensors", &Device::default())?;
//! let decision = policy.act(&Observation::plain([1.0, 0.0, 0.5]))?;
//! println!("{decision:?}");
//! # Ok::<(), maxent_nets::PolicyError>(())
//! ```

mod column;
mod dense;
mod error;
mod file;
mod head;
mod network;
mod normalizer;
mod onnx;
mod parameters;
mod policy;
mod readout;
mod scaling;
mod transfer;

pub use burn::tensor::Device;
pub use dense::DenseStack;
pub use error::PolicyError;
pub use head::Head;
pub use maxent_core::Observation;
pub use maxent_ops::{
    Activation, Block, Blueprint, Linear, Sample, StackLayout, squashed_gaussian,
};
pub use network::{AnyNetwork, Network, forward_in_blocks};
pub use normalizer::Normalizer;
pub use onnx::OnnxOptions;
pub use policy::{Decision, Origin, Policy};
pub use readout::Readout;
pub use scaling::InputScaling;
pub use transfer::{download, download_all, upload};
