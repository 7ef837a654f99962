//! Feature values, dense or sparse, read where they lie.

use std::ops::Range;

use super::Shared;
use crate::{Error, Result};

/// The most columns that a matrix may have. Each takes some memory, even if it is empty.
pub const MAX_COLUMNS: usize = 1 << 24;

/// Numbers of either precision.
#[derive(Clone, Debug)]
pub enum Values<'a> {
    /// Single precision.
    F32(Shared<'a, f32>),
    /// Double precision.
    F64(Shared<'a, f64>),
}

impl Values<'_> {
    /// How many numbers there are.
    pub fn len(&self) -> usize {
        match self {
            Self::F32(values) => values.len(),
            Self::F64(values) => values.len(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One number, exactly.
    pub fn get(&self, index: usize) -> f64 {
        match self {
            Self::F32(values) => values[index].into(),
            Self::F64(values) => values[index],
        }
    }

    fn starting_at(&self, start: usize) -> Self {
        let rest = start.min(self.len())..self.len();
        match self {
            Self::F32(values) => Self::F32(values.slice(rest)),
            Self::F64(values) => Self::F64(values.slice(rest)),
        }
    }
}

/// `f32` or `f64`.
pub trait Number: Copy + Into<f64> + Send + Sync {
    /// The nearest number of this type.
    fn nearest(value: f64) -> Self;

    /// The nearest `f32`.
    fn single(self) -> f32;
}

/// Evaluates an expression with the stored numbers of a [`Matrix`], as a slice of either [`Number`].
#[macro_export]
macro_rules! with_values {
    ($matrix:expr, |$values:ident| $body:expr) => {
        match $matrix.values() {
            $crate::data::Values::F32(values) => {
                let $values: &[f32] = values;
                $body
            }
            $crate::data::Values::F64(values) => {
                let $values: &[f64] = values;
                $body
            }
        }
    };
}

macro_rules! values_from {
    ($variant:ident, $number:ty) => {
        values_from!($variant: &'a [$number], &'a Vec<$number>, Vec<$number>, Shared<'a, $number>);

        impl Number for $number {
            #[inline(always)]
            fn nearest(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn single(self) -> f32 {
                self as f32
            }
        }

        impl<'a, const N: usize> From<&'a [$number; N]> for Values<'a> {
            fn from(values: &'a [$number; N]) -> Self {
                Self::$variant(values.into())
            }
        }
    };
    ($variant:ident: $($source:ty),*) => {$(
        impl<'a> From<$source> for Values<'a> {
            fn from(values: $source) -> Self {
                Self::$variant(values.into())
            }
        }
    )*};
}
values_from!(F32, f32);
values_from!(F64, f64);

/// Where each cell of a [`Matrix`] lies among its values.
#[derive(Clone, Debug)]
pub enum Storage<'a> {
    /// Cell `(row, column)` is at `row * columns + column`.
    RowMajor,
    /// Cell `(row, column)` is at `column * stride + row`.
    ColumnMajor {
        /// The distance between columns; more than the row count in a slice of a larger matrix.
        stride: usize,
    },
    /// Compressed rows. Indices may be unsorted, and none is repeated within a row.
    Csr {
        /// Row `r` has the entries `offsets[r]..offsets[r + 1]`. The first need not be 0.
        offsets: Shared<'a, usize>,
        /// Each entry's column.
        indices: Shared<'a, u32>,
    },
}

/// Rows of feature values. NaN is missing. Cloning and slicing copy nothing.
#[derive(Clone, Debug)]
pub struct Matrix<'a> {
    pub(super) values: Values<'a>,
    pub(super) storage: Storage<'a>,
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) missing: f32,
}

impl<'a> Matrix<'a> {
    /// Rows laid end to end, each of `columns` values.
    pub fn dense(values: impl Into<Values<'a>>, columns: usize) -> Result<Self> {
        let values = values.into();
        check_columns(columns)?;
        if columns == 0 || !values.len().is_multiple_of(columns) {
            return Err(Error::Data(format!(
                "{} values do not fill rows of {columns} columns",
                values.len()
            )));
        }
        Ok(Self {
            rows: values.len() / columns,
            values,
            storage: Storage::RowMajor,
            columns,
            missing: f32::NAN,
        })
    }

    /// `columns` columns laid end to end.
    pub fn column_major(values: impl Into<Values<'a>>, columns: usize) -> Result<Self> {
        let matrix = Self::dense(values, columns)?;
        Ok(Self { storage: Storage::ColumnMajor { stride: matrix.rows }, ..matrix })
    }

    /// Compressed sparse rows: row `r` has the entries `offsets[r]..offsets[r + 1]`.
    pub fn csr(
        offsets: impl Into<Shared<'a, usize>>,
        indices: impl Into<Shared<'a, u32>>,
        values: impl Into<Values<'a>>,
        columns: usize,
    ) -> Result<Self> {
        let (offsets, indices, values) = (offsets.into(), indices.into(), values.into());
        check_columns(columns)?;
        if offsets.last() != Some(&indices.len()) || indices.len() != values.len() || !offsets.is_sorted() {
            return Err(Error::Data(format!(
                "sparse row offsets must rise to the number of entries, but they end at {:?}, with {} \
                 indices and {} values",
                offsets.last(),
                indices.len(),
                values.len()
            )));
        }
        for (row, ends) in offsets.windows(2).enumerate() {
            check_sparse_row(row, &indices[ends[0]..ends[1]], columns)?;
        }
        let rows = offsets.len() - 1;
        Ok(Self { values, storage: Storage::Csr { offsets, indices }, rows, columns, missing: f32::NAN })
    }

    /// Treats `missing` like NaN. Values are compared with it in single precision.
    pub fn with_missing(self, missing: f32) -> Self {
        Self { missing, ..self }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The value that is missing besides NaN; NaN if there is none.
    pub fn missing(&self) -> f32 {
        self.missing
    }

    /// The stored numbers, which may run on past the last row.
    pub fn values(&self) -> &Values<'a> {
        &self.values
    }

    /// How the numbers are arranged.
    pub fn storage(&self) -> &Storage<'a> {
        &self.storage
    }

    /// Whether the rows are compressed.
    pub fn is_sparse(&self) -> bool {
        matches!(self.storage, Storage::Csr { .. })
    }

    /// The number of values that these rows store.
    pub fn cells(&self) -> usize {
        match &self.storage {
            Storage::Csr { offsets, .. } => offsets[self.rows] - offsets[0],
            _ => self.rows * self.columns,
        }
    }

    /// In a dense matrix, how far apart the values of neighbouring rows are, and of neighbouring columns.
    pub fn steps(&self) -> [usize; 2] {
        match self.storage {
            Storage::ColumnMajor { stride } => [1, stride],
            _ => [self.columns, 1],
        }
    }

    /// Some consecutive rows. A range past the end is cut short.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        let end = rows.end.min(self.rows);
        let start = rows.start.min(end);
        let (values, storage) = match &self.storage {
            Storage::RowMajor => (self.values.starting_at(start * self.columns), Storage::RowMajor),
            Storage::ColumnMajor { .. } => (self.values.starting_at(start), self.storage.clone()),
            Storage::Csr { offsets, indices } => {
                let offsets = offsets.slice(start..end + 1);
                (self.values.clone(), Storage::Csr { offsets, indices: indices.clone() })
            }
        };
        Self { values, storage, rows: end - start, ..*self }
    }

    /// Calls `visit(column, value)` for each stored cell of a row, with NaN for a missing one.
    pub fn visit_row(&self, row: usize, mut visit: impl FnMut(usize, f64)) {
        let mut cell = |column: usize, at: usize| {
            let value = self.values.get(at);
            visit(column, if value as f32 == self.missing { f64::NAN } else { value });
        };
        match &self.storage {
            Storage::RowMajor => (0..self.columns).for_each(|c| cell(c, row * self.columns + c)),
            Storage::ColumnMajor { stride } => (0..self.columns).for_each(|c| cell(c, c * stride + row)),
            Storage::Csr { offsets, indices } => {
                (offsets[row]..offsets[row + 1]).for_each(|at| cell(indices[at] as usize, at));
            }
        }
    }
}

fn check_columns(columns: usize) -> Result<()> {
    if columns > MAX_COLUMNS {
        return Err(Error::Limit(format!(
            "there are {columns} columns, and at most {MAX_COLUMNS} can be used"
        )));
    }
    Ok(())
}

fn check_sparse_row(row: usize, indices: &[u32], columns: usize) -> Result<()> {
    if let Some(index) = indices.iter().find(|&&index| index as usize >= columns) {
        return Err(Error::Data(format!(
            "row {row} has an entry in column {index} of only {columns} columns"
        )));
    }
    if !indices.is_sorted_by(|a, b| a < b) {
        let mut sorted = indices.to_vec();
        sorted.sort_unstable();
        if let Some(pair) = sorted.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(Error::Data(format!("row {row} has two entries in column {}; keep one", pair[0])));
        }
    }
    Ok(())
}
