//! Gradient-boosted trees on any GPU.
