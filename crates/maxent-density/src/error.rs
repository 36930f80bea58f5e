use maxent_core::{SettingError, Unrankable};

/// Why a density or a formula has no value.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum DensityError {
    /// A setting or an argument is out of range.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// A log-density is NaN.
    #[error(transparent)]
    Unrankable(#[from] Unrankable),
    /// The components given do not make a Gaussian mixture.
    #[error("not a Gaussian mixture: {0}")]
    BadMixture(String),
    /// No mixture, not even of one component, fits the episodes.
    #[error("cannot fit the trajectory density: {0}")]
    Fit(String),
}
