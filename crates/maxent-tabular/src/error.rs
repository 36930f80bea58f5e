use maxent_core::SettingError;

/// The result of building or solving an MDP.
pub type Result<T> = std::result::Result<T, Error>;

/// Why an MDP could not be built or solved.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of range.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// An MDP, a policy or a file is malformed or too large; the text says where.
    #[error("{0}")]
    Invalid(String),
    /// Without a discount below 1, a state has no finite value.
    #[error("the value of state {state} {cause}. Use a gamma below 1, or a horizon")]
    Diverges {
        /// A state without a finite value.
        state: usize,
        /// Why it has none.
        cause: Divergence,
    },
    /// A value is finite, but too large for `f64`.
    #[error("a value of state {state} overflows f64; scale the rewards and alpha down")]
    Overflow {
        /// The first such state.
        state: usize,
    },
    /// Rounding errors alone may exceed the tolerance.
    #[error(
        "f64 cannot prove a relative error of {tolerance:e} here, only {reachable:.1e}; \
         raise the tolerance, or lower gamma or the horizon"
    )]
    Precision {
        /// The relative error that was asked for.
        tolerance: f64,
        /// The relative error that can be proven.
        reachable: f64,
    },
    /// The values settle too slowly to finish.
    #[error(
        "the values are settling too slowly after {sweeps} sweeps, because episodes are very \
         long; lower gamma, or give a horizon"
    )]
    Unsettled {
        /// How many sweeps were made.
        sweeps: usize,
    },
}

/// Why a state has no finite value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Divergence {
    /// A policy can go on for ever and gain on average.
    #[error("diverges to +infinity: a policy can stay clear of every ending and keep on earning")]
    Gains,
    /// A policy can go on for ever at no loss, and earns more entropy the later it leaves.
    #[error(
        "diverges to +infinity: a policy can wait at no cost, and earns more entropy the longer \
         it puts off leaving"
    )]
    Lingers,
    /// No policy can end the episode, and all lose on average.
    #[error("diverges to -infinity: no policy can end the episode from there, and all keep losing")]
    Loses,
    /// A policy can go on for ever with gains and losses that cancel on average.
    #[error(
        "diverges: a policy can go on for ever with gains and losses that cancel on average, so \
         their sum has no limit"
    )]
    Oscillates,
    /// Gamma is above 1, and an episode can return to the state.
    #[error("can diverge: an episode can keep returning to it, and gamma is above 1")]
    Compounds,
}

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
