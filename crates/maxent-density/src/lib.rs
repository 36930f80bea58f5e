//! Trajectory densities and the formulas of Maximum Entropy-based Prioritization.
