//! Each column's counts and extremes.

use std::ops::Range;

use clboost_core::data::sketch::{Tally, codes_for};
use clboost_core::data::{Key, MISSING, Matrix};
use multiversion::multiversion;
use rayon::prelude::*;

use super::cells::{TILE_ROWS, column_keys, drop_weightless, shares, tiles, visit_present};

pub fn tally(matrix: &Matrix<'_>, weights: Option<&[f32]>, categorical: &[bool]) -> Vec<Tally> {
    let parts = shares(matrix, matrix.columns()).map(|rows| {
        let mut tallies = vec![Tally::EMPTY; matrix.columns()];
        let tally_rows = if matrix.is_sparse() { tally_sparse } else { tally_dense };
        tally_rows(matrix, rows, weights, categorical, &mut tallies);
        tallies
    });
    let merged = parts.reduce_with(|mut all, part| {
        Tally::merge_columns(&mut all, &part);
        all
    });
    merged.unwrap_or_default()
}

#[multiversion(targets = "simd")]
fn tally_dense(
    matrix: &Matrix<'_>,
    rows: Range<usize>,
    weights: Option<&[f32]>,
    categorical: &[bool],
    tallies: &mut [Tally],
) {
    let mut buffer = [0; TILE_ROWS];
    for tile in tiles(rows) {
        for (column, tally) in tallies.iter_mut().enumerate() {
            let keys = column_keys(matrix, &tile, column, &mut buffer);
            tally.merge(&tally_keys(keys, weights.map(|all| &all[tile.clone()]), categorical[column]));
        }
    }
}

fn tally_sparse(
    matrix: &Matrix<'_>,
    rows: Range<usize>,
    weights: Option<&[f32]>,
    categorical: &[bool],
    tallies: &mut [Tally],
) {
    for row in rows {
        let weight = weights.map(|all| &all[row..=row]);
        visit_present(matrix, row, |column, key| {
            tallies[column].merge(&tally_keys(&mut [key], weight, categorical[column]));
        });
    }
}

#[inline(always)]
fn tally_keys(keys: &mut [Key], weights: Option<&[f32]>, categorical: bool) -> Tally {
    let (mut present, mut codes) = (None, 0);
    if categorical {
        for &key in keys.iter() {
            codes = codes.max(codes_for(key));
        }
    }
    if let Some(weights) = weights {
        present = Some(keys.iter().map(|&key| u32::from(key != MISSING)).sum());
        drop_weightless(keys, weights);
    }
    let (mut counted, mut lowest, mut highest) = (0u32, Key::MAX, MISSING);
    for &key in keys.iter() {
        counted += u32::from(key != MISSING);
        lowest = lowest.min(if key == MISSING { Key::MAX } else { key });
        highest = highest.max(key);
    }
    let present = present.unwrap_or(counted).into();
    Tally { present, counted: counted.into(), lowest, highest, codes: codes.into() }
}
