//! Episode replay with hindsight relabelling and prioritised selection.
