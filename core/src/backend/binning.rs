//! The loops of the sketch, and binning. [`crate::data::sketch`] says how their results become cuts.

use std::any::Any;
use std::sync::Arc;

use crate::Result;
use crate::data::sketch::{Draw, Tally};
use crate::data::{Cuts, Key, Layout, Matrix};

/// A backend's own copy of a matrix, which spares it another transfer.
pub type RawCopy = Arc<dyn Any + Send + Sync>;

/// Some rows of feature values.
#[derive(Clone, Copy)]
pub struct RawRows<'a> {
    /// The rows, of which there is at least one.
    pub matrix: &'a Matrix<'a>,
    /// What [`Binning::tally`] returned for these same rows, if it is still there.
    pub copy: Option<&'a RawCopy>,
}

/// Some of a column's sample.
#[derive(Clone, Copy, Debug)]
pub struct SamplePart<'a> {
    /// The column.
    pub column: usize,
    /// The values, rising.
    pub keys: &'a [Key],
    /// The weight of each, or none if the draw has none.
    pub weights: &'a [f32],
    /// Whether this call of [`Binning::sample`] hands over no other part of this column.
    pub is_all: bool,
}

/// Takes the parts of a sample, on any thread.
pub type TakeSample<'a> = dyn Fn(SamplePart<'_>) + Sync + 'a;

/// What a set of binned rows is to be.
#[derive(Clone, Debug)]
pub struct PagePlan {
    /// The number of the first row in its data set.
    pub base_row: u64,
    /// The number of rows.
    pub rows: usize,
    /// The bins.
    pub cuts: Arc<Cuts>,
    /// The layout, which has room for every symbol of these rows.
    pub layout: Layout,
}

/// Turns feature values into symbols.
///
/// Values are compared by their [`Key`]s. A row *counts* unless `weights` gives it zero.
pub trait Binning {
    /// The threads for work that the host does on this backend's behalf.
    fn threads(&self) -> Result<&rayon::ThreadPool>;

    /// Each column's tally, and a copy of the rows if the backend made one and has room to keep it.
    fn tally(
        &self,
        matrix: &Matrix<'_>,
        weights: Option<&[f32]>,
        categorical: &[bool],
    ) -> Result<(Vec<Tally>, Option<RawCopy>)>;

    /// Hands `take` the present values that `draw` chooses.
    fn sample(&self, rows: RawRows<'_>, draw: &Draw<'_>, take: &TakeSample<'_>) -> Result<()>;

    /// For each of these rising columns, the distinct present values of the rows that count, in any order;
    /// or `None` if there are more than `limit`.
    fn distinct(
        &self,
        rows: RawRows<'_>,
        weights: Option<&[f32]>,
        columns: &[usize],
        limit: usize,
    ) -> Result<Vec<Option<Vec<Key>>>>;

    /// Starts a set of binned rows.
    fn page_writer(&self, plan: PagePlan) -> Result<Box<dyn PageWriter>>;
}

/// Binned rows in the making. A numeric feature that has no bins is missing in every row.
pub trait PageWriter {
    /// Bins the next rows.
    fn append(&mut self, rows: RawRows<'_>) -> Result<()>;

    /// The result, once the planned number of rows has been appended.
    fn finish(self: Box<Self>) -> Result<Arc<dyn Bins>>;
}

/// Binned rows, in the memory of the backend that made them.
pub trait Bins: Any + Send + Sync {
    /// The number of rows.
    fn rows(&self) -> usize;

    /// The bins that the symbols stand for.
    fn cuts(&self) -> &Arc<Cuts>;
}
