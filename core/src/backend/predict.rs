//! Applying a model.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use crate::Result;
use crate::data::Matrix;
use crate::forest::Transform;
use crate::forest::flat::FlatForest;

/// Walks trees over feature values.
pub trait Predicting {
    /// Makes a forest ready to be applied here.
    fn walker(&self, forest: &Arc<FlatForest>) -> Result<Arc<dyn Walker>>;

    /// A copy of some rows in this backend's memory. `None` if it reads them as quickly where they are,
    /// or has no room to spare.
    fn keep_rows(&self, _rows: &Matrix<'_>) -> Result<Option<Box<dyn KeptRows>>> {
        Ok(None)
    }
}

/// Feature values in the memory of the backend that made them. They suit any forest.
pub trait KeptRows: Any + Send + Sync {}

/// A forest in a backend's memory. Several threads may use it at once.
pub trait Walker: Any + Send + Sync {
    /// Fills `out` with [`Answer::columns`] values for each of at least one row. The memory that this
    /// takes does not grow with the number of rows.
    fn predict(&self, rows: Rows<'_>, answer: Answer<'_>, out: &mut [f32]) -> Result<()>;
}

/// The rows of a walk. Sparse ones may have fewer columns than the forest reads.
#[derive(Clone, Copy)]
pub enum Rows<'a> {
    /// In the caller's memory.
    Host(&'a Matrix<'a>),
    /// From [`Predicting::keep_rows`] of the walker's backend.
    Kept(&'a dyn KeptRows),
}

/// What a walk gives for each row.
#[derive(Clone, Copy, Debug)]
pub enum Answer<'a> {
    /// The number of its leaf in each of at least one tree.
    Leaves,
    /// Its base margins plus its leaves' values in tree order, and then finished.
    Sums(Base<'a>, Finish),
}

/// The margins to which the trees are added.
#[derive(Clone, Copy, Debug)]
pub enum Base<'a> {
    /// One for each output.
    Shared(&'a [f32]),
    /// One for each row and output, row-major.
    PerRow(&'a [f32]),
}

/// What is made of the sums.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Finish {
    /// What they are first multiplied by.
    pub scale: f32,
    /// What is then applied to them.
    pub transform: Transform,
}

impl Answer<'_> {
    /// The number of values for each row.
    pub fn columns(&self, forest: &FlatForest) -> usize {
        match self {
            Self::Leaves => forest.trees().len(),
            Self::Sums(_, finish) => finish.transform.columns(forest.outputs()),
        }
    }

    /// The same answer, for some of the rows.
    pub fn of_rows(self, rows: Range<usize>, outputs: usize) -> Self {
        match self {
            Self::Sums(Base::PerRow(all), finish) => {
                Self::Sums(Base::PerRow(&all[rows.start * outputs..rows.end * outputs]), finish)
            }
            Self::Leaves | Self::Sums(Base::Shared(_), _) => self,
        }
    }
}

impl Base<'_> {
    /// Sets the margins of all rows.
    #[inline(always)]
    pub fn fill(self, margins: &mut [f32]) {
        match self {
            Self::Shared(&[only]) => margins.fill(only),
            Self::Shared(row) => margins.chunks_mut(row.len()).for_each(|own| own.copy_from_slice(row)),
            Self::PerRow(all) => margins.copy_from_slice(all),
        }
    }
}

impl Finish {
    /// Leaves the sums as they are.
    pub const MARGINS: Self = Self { scale: 1.0, transform: Transform::Identity };

    /// Finishes rows of `outputs` sums. The result is the returned start of the slice.
    #[inline(always)]
    pub fn apply(self, sums: &mut [f32], outputs: usize) -> &mut [f32] {
        if self.scale != 1.0 {
            sums.iter_mut().for_each(|sum| *sum *= self.scale);
        }
        self.transform.apply_rows(sums, outputs)
    }
}
