//! Fused tensor operations for small networks on Burn.
