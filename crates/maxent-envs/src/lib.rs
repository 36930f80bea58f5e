//! The built-in tasks of maxent.
