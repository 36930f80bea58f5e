use std::{fmt, str::FromStr};

use burn::tensor::Device;

use crate::Adapter;

/// The Burn backends that can be picked by name at run time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// `cpu`: Burn's flex backend, with our tuned kernels.
    #[default]
    Cpu,
    /// `ndarray`: Burn's older CPU backend.
    Ndarray,
    /// `wgpu`: the best GPU that WGPU finds.
    Wgpu,
}

/// Why there is no device.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum BackendError {
    /// The name is not that of a backend.
    #[error("there is no device `{0}`; choose cpu, ndarray or wgpu")]
    Unknown(String),
    /// Its Cargo feature was off.
    #[error("this build lacks that device; build with `--features {0}`")]
    NotCompiled(&'static str),
    /// WGPU could not start.
    #[error("no usable GPU was found: {0}")]
    NoAdapter(String),
}

impl Backend {
    /// All of them, compiled or not.
    pub const ALL: [Self; 3] = [Self::Cpu, Self::Ndarray, Self::Wgpu];

    /// Its device.
    pub fn device(self) -> Result<Device, BackendError> {
        match self {
            #[cfg(feature = "flex")]
            Self::Cpu => Ok(Device::flex()),
            #[cfg(not(feature = "flex"))]
            Self::Cpu => Err(BackendError::NotCompiled("flex")),
            #[cfg(feature = "ndarray")]
            #[expect(deprecated, reason = "offered for as long as Burn has it")]
            Self::Ndarray => Ok(Device::ndarray()),
            #[cfg(not(feature = "ndarray"))]
            Self::Ndarray => Err(BackendError::NotCompiled("ndarray")),
            Self::Wgpu => Ok(Adapter::open(None)?.0),
        }
    }
}

impl Adapter {
    /// Every adapter of this machine.
    pub fn all() -> Result<Vec<Self>, BackendError> {
        cfg_select! {
            feature = "wgpu" => Ok(crate::gpu::adapters()),
            _ => Err(BackendError::NotCompiled("wgpu")),
        }
    }

    /// The WGPU device of the adapter with this number in [`all`](Self::all), or of the first whose
    /// description holds these words. Without a choice it is the best that WGPU finds.
    #[cfg_attr(not(feature = "wgpu"), expect(unused_variables))]
    pub fn open(choice: Option<&str>) -> Result<(Device, Self), BackendError> {
        cfg_select! {
            feature = "wgpu" => crate::gpu::open(choice).map_err(BackendError::NoAdapter),
            _ => Err(BackendError::NotCompiled("wgpu")),
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Cpu => "cpu",
            Self::Ndarray => "ndarray",
            Self::Wgpu => "wgpu",
        })
    }
}

impl FromStr for Backend {
    type Err = BackendError;

    fn from_str(name: &str) -> Result<Self, BackendError> {
        let named = |backend: &Self| backend.to_string().eq_ignore_ascii_case(name.trim());
        Self::ALL.into_iter().find(named).ok_or_else(|| BackendError::Unknown(name.into()))
    }
}
