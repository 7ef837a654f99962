//! Margins, and the gradients and metrics that follow from them.

use std::any::Any;

use crate::Result;
use crate::forest::Transform;
use crate::math::ExactSum;
use crate::train::Exponents;
use crate::train::scoring::{Magnitudes, Pass, Sample, Shape, Truth, Walk};

/// Makes [`Scores`].
pub trait Scoring {
    /// Takes a copy of these rows' labels and weights. Their margins start at zero.
    fn scores(&self, truth: &Truth<'_>) -> Result<Box<dyn Scores>>;
}

/// The labels, weights, margins and gradients of some consecutive rows, in a backend's memory.
///
/// A gradient is a pair with its hessian. [`crate::train::scoring`] defines what each loop computes.
pub trait Scores: Any + Send {
    /// What the rows have.
    fn shape(&self) -> &Shape;

    /// The labels and weights, read back.
    fn truth(&mut self) -> Result<Truth<'_>>;

    /// The backend that holds them.
    fn backend(&self) -> &dyn Scoring;

    /// Gives every row these margins, one for each output.
    fn fill_margins(&mut self, margins: &[f32]) -> Result<()>;

    /// Sets all margins from a row-major array.
    fn set_margins(&mut self, margins: &[f32]) -> Result<()>;

    /// All margins, row-major.
    fn margins(&mut self) -> Result<Vec<f32>>;

    /// Sets all gradients from a row-major array.
    fn set_gradients(&mut self, gradients: &[[f32; 2]]) -> Result<()>;

    /// All gradients, row-major; zeros before any were set.
    fn gradients(&mut self) -> Result<Vec<[f32; 2]>>;

    /// For each of the pass's columns, the sums of its weighted pairs over the rows.
    fn total(&mut self, pass: &Pass) -> Result<Vec<[ExactSum; 2]>>;

    /// Sets each output's gradients to the pass's weighted pairs, or with no pass takes them as they are.
    /// Then samples them, with zeros for rows of weight zero, and counts their exponents.
    fn derive(&mut self, pass: Option<&Pass>, sample: Sample) -> Result<Vec<Exponents>>;

    /// The chain rule for outputs that each build on the one before: going down from the last output, adds
    /// up the gradients, and sets each output's but the first to [`chained`](crate::train::scoring::chained)
    /// of the sum so far, and the first's to the whole sum.
    fn chain(&mut self) -> Result<()>;

    /// Finds each row's magnitude for [`Sample::Important`], and counts the rows by it.
    fn magnitudes(&mut self) -> Result<Magnitudes>;

    /// For each walk over the transformed margins, the sums of the pairs that it ends with.
    fn walk_totals(&mut self, transform: Transform, walks: &[Walk]) -> Result<Vec<[ExactSum; 2]>>;

    /// Sets the gradients of the only output to the pairs that a walk over the margins ends with.
    fn walk_gradients(&mut self, walk: &Walk) -> Result<()>;
}
