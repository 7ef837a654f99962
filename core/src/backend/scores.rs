//! Margins, and the gradients and metrics that follow from them.

use std::any::Any;

use crate::Result;

/// Makes [`Scores`].
pub trait Scoring {}

/// The labels, weights, margins and gradients of some consecutive rows, in a backend's memory.
pub trait Scores: Any + Send {
    /// Gives every row these margins, one for each output.
    fn fill_margins(&mut self, margins: &[f32]) -> Result<()>;

    /// Sets all margins from a row-major array.
    fn set_margins(&mut self, margins: &[f32]) -> Result<()>;

    /// All margins, row-major.
    fn margins(&mut self) -> Result<Vec<f32>>;
}
