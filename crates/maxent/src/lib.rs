//! Maximum-entropy and multi-goal reinforcement learning on Burn.
