//! The `maxent` command line.

fn main() {}
