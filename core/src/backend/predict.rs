//! Applying a model.

/// Walks trees over feature values.
pub trait Predicting {}
