//! Reading a matrix as keys: a column of a tile at a time if it is dense, or else a row at a time.

use std::ops::Range;

use clboost_core::data::{Key, MISSING, Matrix, Number, Storage, key_of};
use clboost_core::with_values;
use rayon::prelude::*;

/// The rows in a tile. The cache lines that one column of it touches stay in L1 for the next.
pub const TILE_ROWS: usize = 256;

/// `0..rows` in pieces of `size`.
pub fn pieces(rows: usize, size: usize) -> impl IndexedParallelIterator<Item = Range<usize>> {
    (0..rows.div_ceil(size)).into_par_iter().map(move |at| at * size..rows.min((at + 1) * size))
}

/// The rows in pieces for threads that each keep `state` entries of their own, so few if that is much.
pub fn shares(matrix: &Matrix<'_>, state: usize) -> impl IndexedParallelIterator<Item = Range<usize>> {
    let shares = (matrix.cells() / (8 * state + 4096)).clamp(1, 2 * rayon::current_num_threads());
    pieces(matrix.rows(), matrix.rows().div_ceil(shares))
}

/// Some rows in tiles.
pub fn tiles(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    rows.clone().step_by(TILE_ROWS).map(move |start| start..rows.end.min(start + TILE_ROWS))
}

/// One column of a tile of a dense matrix.
#[inline(always)]
pub fn column_keys<'a>(
    matrix: &Matrix<'_>,
    tile: &Range<usize>,
    column: usize,
    keys: &'a mut [Key; TILE_ROWS],
) -> &'a mut [Key] {
    let (keys, missing) = (&mut keys[..tile.len()], matrix.missing());
    with_values!(matrix, |values| {
        if let Storage::ColumnMajor { stride } = matrix.storage() {
            for (key, value) in keys.iter_mut().zip(&values[column * stride + tile.start..]) {
                *key = key_of(value.single(), missing);
            }
        } else {
            let (step, values) = (matrix.columns(), &values[tile.start * matrix.columns() + column..]);
            assert!((keys.len() - 1) * step < values.len());
            for (row, key) in keys.iter_mut().enumerate() {
                // SAFETY: the last row's index was checked above.
                *key = unsafe { values.get_unchecked(row * step) }.single().to_bits() as Key;
            }
            for key in keys.iter_mut() {
                *key = key_of(f32::from_bits(*key as u32), missing);
            }
        }
    });
    keys
}

/// Makes the keys of a tile's column missing in the rows of weight zero.
#[inline(always)]
pub fn drop_weightless(keys: &mut [Key], weights: &[f32]) {
    for (key, &weight) in keys.iter_mut().zip(weights) {
        *key = if weight == 0.0 { MISSING } else { *key };
    }
}

/// Calls `visit(column, key)` for each present value of a row.
#[inline(always)]
pub fn visit_present(matrix: &Matrix<'_>, row: usize, mut visit: impl FnMut(usize, Key)) {
    let (columns, missing) = (matrix.columns(), matrix.missing());
    let mut cell = |column: usize, value: f32| {
        let key = key_of(value, missing);
        if key != MISSING {
            visit(column, key);
        }
    };
    with_values!(matrix, |values| match matrix.storage() {
        Storage::Csr { offsets, indices } => {
            let entries = offsets[row]..offsets[row + 1];
            for (&column, value) in indices[entries.clone()].iter().zip(&values[entries]) {
                cell(column as usize, value.single());
            }
        }
        _ => {
            let [row_step, column_step] = matrix.steps();
            for column in 0..columns {
                cell(column, values[row * row_step + column * column_step].single());
            }
        }
    });
}
