//! What a file format or an in-memory table must provide.

use std::sync::Arc;

use super::Roles;
use crate::Result;
use crate::data::{Categories, Schema};
use crate::forest::{Maker, Model};

/// The number of 1 January 1970. Dates and moments are counted in days as spreadsheets count them, so a
/// date that a spreadsheet saved as its serial number keeps its value.
pub const UNIX_EPOCH_DAY: f64 = 25_569.0;

/// A table that can be read any number of times. It is asked from within a thread pool, and may use it.
pub trait Source: Send + Sync {
    /// The columns' names, if they have any. The kinds mean nothing.
    fn header(&self) -> &Schema;

    /// For a source whose features are [`SparseRows`], what the columns of its header are for.
    fn sparse_roles(&self) -> Option<Roles> {
        None
    }

    /// Whether each of these columns holds text or categories; `None` if it holds nothing.
    fn holds_text(&self, columns: &[usize]) -> Result<Vec<Option<bool>>>;

    /// All rows, in order. A column may be requested more than once.
    fn chunks(self: Arc<Self>, requests: Arc<[Request]>) -> Result<Chunks>;

    /// The chunks, of which the first is the error if reading cannot begin.
    fn chunks_or_error(self: Arc<Self>, requests: Arc<[Request]>) -> Chunks {
        self.chunks(requests).unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
    }
}

/// The rows of a [`Source`]. Nothing is asked of it after an error.
pub type Chunks = Box<dyn Iterator<Item = Result<Chunk>> + Send>;

/// A column that is wanted.
#[derive(Clone, Debug)]
pub struct Request {
    /// Its position in the header.
    pub column: usize,
    /// What it is wanted as.
    pub reading: Reading,
}

/// What a column is wanted as.
#[derive(Clone, Debug)]
pub enum Reading {
    /// [`Cells::Numbers`].
    Numbers(Precision),
    /// [`Cells::Numbers`] that are codes of categories whose names a model does not know.
    Codes,
    /// [`Cells::Coded`], because the column was found to hold text.
    Words,
    /// [`Cells::Coded`], whatever it holds, with the names that a model knows if there is one.
    Categories(Option<Arc<Categories>>),
}

/// How exactly numbers are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// As `f32`, which is all that training and XGBoost's models look at.
    Single,
    /// As `f64`, on which LightGBM's models decide.
    Double,
}

impl Precision {
    /// The precision in which a model reads its input.
    pub fn of(model: &Model) -> Self {
        if matches!(model.maker(), Maker::Lightgbm { .. }) { Self::Double } else { Self::Single }
    }
}

/// Some consecutive rows.
pub struct Chunk {
    /// How many.
    pub rows: usize,
    /// One for each request.
    pub columns: Vec<Cells>,
    /// The features, where they are not columns of the header.
    pub sparse: Option<SparseRows>,
}

impl Chunk {
    /// About how much memory it takes.
    pub(super) fn bytes(&self) -> usize {
        let cells = |cells: &Cells| match cells {
            Cells::Numbers(numbers) => numbers.bytes(),
            Cells::Coded(coded) => size_of_val(&coded.keys[..]) + 40 * coded.names.count().unwrap_or(0),
        };
        let entries = self.sparse.as_ref().map_or(0, |rows| 12 * rows.values.len() + 8 * rows.lengths.len());
        self.columns.iter().map(cells).sum::<usize>() + entries
    }
}

/// One column of a chunk.
pub enum Cells {
    /// Numbers.
    Numbers(Box<dyn Numbers>),
    /// Categories.
    Coded(Coded),
}

/// Numbers in whatever form their source has them, so that they are copied only once.
pub trait Numbers: Send + Sync {
    /// Writes one value for each row, with NaN for a missing one.
    fn write(&self, out: Slots<'_>);

    /// The memory that they take.
    fn bytes(&self) -> usize;
}

impl<T: Copy + Into<f64> + Send + Sync> Numbers for Vec<T> {
    fn write(&self, mut out: Slots<'_>) {
        out.fill(self.iter().map(|&value| value.into()));
    }

    fn bytes(&self) -> usize {
        size_of::<T>() * self.capacity()
    }
}

/// Room for a column's values.
pub enum Slots<'a> {
    /// In single precision.
    Single(&'a mut [f32]),
    /// In double precision.
    Double(&'a mut [f64]),
}

impl Slots<'_> {
    /// Writes the values in order.
    #[inline]
    pub fn fill(&mut self, values: impl Iterator<Item = f64>) {
        match self {
            Self::Single(slots) => slots.iter_mut().zip(values).for_each(|(slot, v)| *slot = v as f32),
            Self::Double(slots) => slots.iter_mut().zip(values).for_each(|(slot, v)| *slot = v),
        }
    }

    /// Makes one row's value missing.
    #[inline]
    pub fn clear(&mut self, row: usize) {
        match self {
            Self::Single(slots) => slots[row] = f32::NAN,
            Self::Double(slots) => slots[row] = f64::NAN,
        }
    }
}

/// Categories, numbered in any way within their chunk.
pub struct Coded {
    /// The names behind the keys, in any order and perhaps repeated.
    pub names: Categories,
    /// For each row, a position in `names`, or [`Self::ABSENT`].
    pub keys: Vec<u32>,
}

impl Coded {
    /// The key of a missing value.
    pub const ABSENT: u32 = u32::MAX;
}

/// Rows of numbered entries.
#[derive(Default)]
pub struct SparseRows {
    /// The number of entries in each row.
    pub lengths: Vec<usize>,
    /// Each entry's column.
    pub indices: Vec<u32>,
    /// Each entry's value.
    pub values: Vec<f64>,
}
