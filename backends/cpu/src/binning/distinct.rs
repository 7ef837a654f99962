//! The distinct values of columns that have few.

use std::ops::Range;

use clboost_core::data::{Key, MISSING, Matrix};
use rayon::prelude::*;

use super::cells::{TILE_ROWS, column_keys, drop_weightless, shares, tiles, visit_present};

/// A set has this many slots for each key, so that nearly every key is at the first place tried.
const SLOTS_PER_KEY: usize = 16;

/// A hash set with open addressing, which stops growing once it has more than `limit` keys.
#[derive(Clone)]
struct KeySet {
    /// A power of two of them. An empty one holds [`MISSING`].
    slots: Vec<Key>,
    len: usize,
    limit: usize,
}

impl KeySet {
    fn new(slots: usize, limit: usize) -> Self {
        Self { slots: vec![MISSING; slots], len: 0, limit }
    }

    fn overflowed(&self) -> bool {
        self.len > self.limit
    }

    fn keys(&self) -> impl Iterator<Item = Key> {
        self.slots.iter().copied().filter(|&key| key != MISSING)
    }

    #[inline(always)]
    fn home(&self, key: Key) -> usize {
        let mixed = (key as u32 ^ (key as u32 >> 15)).wrapping_mul(0x9e37_79b1);
        ((u64::from(mixed) * self.slots.len() as u64) >> 32) as usize
    }

    #[inline(always)]
    fn extend(&mut self, keys: &[Key]) {
        for &key in keys {
            if (self.slots[self.home(key)] != key) & (key != MISSING) {
                self.insert(key);
            }
        }
    }

    #[cold]
    fn insert(&mut self, key: Key) {
        let mut slot = self.home(key);
        while ![key, MISSING].contains(&self.slots[slot]) {
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        if self.slots[slot] == key || self.overflowed() {
            return;
        }
        self.slots[slot] = key;
        self.len += 1;
        if self.len * SLOTS_PER_KEY > self.slots.len() {
            let smaller = std::mem::replace(self, Self::new(2 * self.slots.len(), self.limit));
            self.extend(&smaller.slots);
        }
    }
}

pub fn distinct(
    matrix: &Matrix<'_>,
    weights: Option<&[f32]>,
    columns: &[usize],
    limit: usize,
) -> Vec<Option<Vec<Key>>> {
    let parts = shares(matrix, columns.len() * limit).map(|rows| {
        let mut sets = vec![KeySet::new(4 * SLOTS_PER_KEY, limit); columns.len()];
        let fill = if matrix.is_sparse() { fill_sparse } else { fill_dense };
        fill(matrix, rows, weights, columns, &mut sets);
        sets
    });
    let merged = parts.reduce_with(|mut all, part| {
        all.iter_mut().zip(part).for_each(|(set, other)| set.extend(&other.slots));
        all
    });
    merged.iter().flatten().map(|set| (!set.overflowed()).then(|| set.keys().collect())).collect()
}

#[multiversion::multiversion(targets = "simd")]
fn fill_dense(
    matrix: &Matrix<'_>,
    rows: Range<usize>,
    weights: Option<&[f32]>,
    columns: &[usize],
    sets: &mut [KeySet],
) {
    let mut buffer = [0; TILE_ROWS];
    for tile in tiles(rows) {
        for (&column, set) in columns.iter().zip(sets.iter_mut()).filter(|(_, set)| !set.overflowed()) {
            let keys = column_keys(matrix, &tile, column, &mut buffer);
            if let Some(weights) = weights {
                drop_weightless(keys, &weights[tile.clone()]);
            }
            set.extend(keys);
        }
    }
}

fn fill_sparse(
    matrix: &Matrix<'_>,
    rows: Range<usize>,
    weights: Option<&[f32]>,
    columns: &[usize],
    sets: &mut [KeySet],
) {
    let mut set_of = vec![u32::MAX; columns.last().map_or(0, |last| last + 1)];
    columns.iter().zip(0..).for_each(|(&column, set)| set_of[column] = set);
    for row in rows.filter(|&row| weights.is_none_or(|weights| weights[row] != 0.0)) {
        visit_present(matrix, row, |column, key| {
            if let Some(set) = set_of.get(column).and_then(|&set| sets.get_mut(set as usize)) {
                set.extend(&[key]);
            }
        });
    }
}
