use std::{fmt, str::FromStr};

use burn::tensor::Device;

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
            #[cfg(feature = "wgpu")]
            Self::Wgpu => {
                // WGPU can be started only once in a process.
                static GPU: std::sync::OnceLock<Result<Device, String>> =
                    std::sync::OnceLock::new();
                let start = || Device::wgpu_options().init().map_err(|error| error.to_string());
                GPU.get_or_init(start).clone().map_err(BackendError::NoAdapter)
            }
            #[cfg(not(feature = "wgpu"))]
            Self::Wgpu => Err(BackendError::NotCompiled("wgpu")),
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
