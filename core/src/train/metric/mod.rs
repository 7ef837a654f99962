//! Measures of a model's fit.

/// A measure of fit.
#[derive(Clone, Debug, PartialEq)]
pub enum Metric {
    /// `rmse`.
    Rmse,
}
