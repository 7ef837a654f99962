//! Explaining predictions.

/// Computes SHAP values.
pub trait Explaining {}
