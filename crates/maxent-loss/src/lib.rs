//! Soft values, targets and losses as pure Burn tensor functions.
