//! Copies of some of a matrix's rows or columns, in its own precision.

use super::align::Origin;
use super::{Matrix, Number, Storage, offsets_of};
use crate::with_values;

impl Matrix<'_> {
    /// A copy of these rows, in this order.
    ///
    /// # Panics
    ///
    /// If one does not exist. [`super::Dataset::select_rows`] returns an error instead.
    pub fn select_rows(&self, rows: &[usize]) -> Matrix<'static> {
        with_values!(self, |values| {
            let (values, storage): (Vec<_>, _) = match &self.storage {
                Storage::RowMajor => {
                    let row = |&row: &usize| &values[row * self.columns..][..self.columns];
                    (rows.iter().map(row).collect::<Vec<_>>().concat(), Storage::RowMajor)
                }
                Storage::ColumnMajor { stride } => {
                    let column = |column| rows.iter().map(move |row| values[column * stride + row]);
                    let storage = Storage::ColumnMajor { stride: rows.len() };
                    ((0..self.columns).flat_map(column).collect(), storage)
                }
                Storage::Csr { offsets, indices } => {
                    let spans = || rows.iter().map(|&row| offsets[row]..offsets[row + 1]);
                    let storage = Storage::Csr {
                        offsets: offsets_of(spans().map(|span| span.len())).into(),
                        indices: spans().flatten().map(|at| indices[at]).collect::<Vec<_>>().into(),
                    };
                    (spans().flatten().map(|at| values[at]).collect(), storage)
                }
            };
            let (rows, columns, missing) = (rows.len(), self.columns, self.missing);
            Matrix { values: values.into(), storage, rows, columns, missing }
        })
    }

    /// These columns, recoded. Missing values become NaN, since a new code may equal the marker.
    pub(super) fn select_columns(&self, origins: &[Origin]) -> Matrix<'static> {
        with_values!(self, |values| {
            let (values, storage) = self.copy_columns(values, origins);
            let (rows, columns) = (self.rows, origins.len());
            Matrix { values: values.into(), storage, rows, columns, missing: f32::NAN }
        })
    }

    fn copy_columns<T: Number>(&self, values: &[T], origins: &[Origin]) -> (Vec<T>, Storage<'static>) {
        let convert = |value: T, origin: &Origin| match &origin.recoding {
            _ if value.single() == self.missing => T::nearest(f64::NAN),
            Some(recoding) => T::nearest(recoding.apply(value.into())),
            None => value,
        };
        let mut copy = Vec::with_capacity(if self.is_sparse() { 0 } else { self.rows * origins.len() });
        let storage = match &self.storage {
            Storage::RowMajor => {
                for row in values.chunks(self.columns).take(self.rows) {
                    copy.extend(origins.iter().map(|origin| convert(row[origin.column], origin)));
                }
                Storage::RowMajor
            }
            Storage::ColumnMajor { stride } => {
                for origin in origins {
                    let column = values.iter().skip(origin.column * stride).take(self.rows);
                    copy.extend(column.map(|&value| convert(value, origin)));
                }
                Storage::ColumnMajor { stride: self.rows }
            }
            Storage::Csr { offsets, indices } => {
                let mut destinations = vec![None; self.columns];
                origins.iter().enumerate().for_each(|(to, origin)| destinations[origin.column] = Some(to));
                let (mut ends, mut columns) = (vec![0], Vec::new());
                for row in offsets.windows(2) {
                    for at in row[0]..row[1] {
                        if let Some(column) = destinations[indices[at] as usize] {
                            columns.push(column as u32);
                            copy.push(convert(values[at], &origins[column]));
                        }
                    }
                    ends.push(copy.len());
                }
                Storage::Csr { offsets: ends.into(), indices: columns.into() }
            }
        };
        (copy, storage)
    }
}
