//! A seeded table that is too wide to store densely.

use clboost_core::data::Matrix;
use clboost_core::math::{hash, unit_interval};
use rayon::prelude::*;

use crate::Workload;

const COLUMNS: usize = 100_000;
const ENTRIES_PER_ROW: usize = 50;

/// As many rows as `bosch`, a million unless scaled, of 100,000 columns with one value in 2,000 present.
pub fn sparse_matrix() -> Matrix<'static> {
    let (rows, band) = (Workload::named("bosch").rows, COLUMNS / ENTRIES_PER_ROW);
    let entry = |at: usize| {
        let column = at % ENTRIES_PER_ROW * band + hash(5, at as u64) as usize % band;
        (column as u32, unit_interval(hash(6, at as u64)) as f32)
    };
    let (indices, values): (Vec<_>, Vec<_>) = (0..rows * ENTRIES_PER_ROW).into_par_iter().map(entry).unzip();
    let offsets: Vec<_> = (0..=rows).map(|row| row * ENTRIES_PER_ROW).collect();
    Matrix::csr(offsets, indices, values, COLUMNS).expect("sound rows")
}
