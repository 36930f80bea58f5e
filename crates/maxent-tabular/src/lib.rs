//! Finite MDPs and their exact soft solutions.
