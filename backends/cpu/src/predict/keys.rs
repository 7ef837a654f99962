//! The keys of a block of rows, laid out by slot and then row.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytemuck::Pod;
use clboost_core::data::{Matrix, Storage};
use clboost_core::forest::flat::{FlatForest, Ordered, Slot, SlotKind, Slots};
use clboost_core::with_values;
use multiversion::multiversion;

/// The most rows in a block.
pub(crate) const LANES: usize = 256;

/// The rows whose keys are searched for together.
const GROUP: usize = 64;

/// Fewer rows than this are searched for one by one.
const LEAST_GROUP: usize = 8;

/// The columns of wide rows that are copied out together.
const TILE_COLUMNS: usize = 16;

/// Up to this many thresholds, comparing a vector of values with each is the quickest search.
const MOST_COUNTED: usize = 64;

/// The thresholds that one value is compared with at once.
const WINDOW: usize = 16;

/// A key as it is stored: `u8` if [`Slots::are_narrow`], otherwise `u32`.
pub(crate) trait Key: Pod + Into<u32> {
    fn of(key: u32) -> Self;
}

impl Key for u8 {
    #[inline(always)]
    fn of(key: u32) -> Self {
        key as u8
    }
}

impl Key for u32 {
    #[inline(always)]
    fn of(key: u32) -> Self {
        key
    }
}

/// A forest's slots, with the tables that sparse rows need.
pub(crate) struct Ranker {
    forest: Arc<FlatForest>,
    sparse: OnceLock<SparseTables>,
}

struct SparseTables {
    feature_starts: Vec<u32>,
    absent_keys: Vec<u32>,
}

impl Ranker {
    pub fn new(forest: Arc<FlatForest>) -> Self {
        Self { forest, sparse: Default::default() }
    }

    fn sparse(&self) -> &SparseTables {
        let slots = self.forest.slots();
        self.sparse.get_or_init(|| SparseTables {
            feature_starts: slots.feature_starts(),
            absent_keys: slots.absent_keys().collect(),
        })
    }
}

/// One thread's block. All its fills must come from one matrix.
pub(crate) struct Keys<'a, K> {
    ranker: &'a Ranker,
    /// The key of slot `s` and row `r` is at `s * lanes + r`.
    keys: Vec<K>,
    lanes: usize,
    rows: usize,
    /// The slot and row of each key that the latest sparse rows set.
    present: Vec<(u32, u32)>,
}

impl<'a, K: Key> Keys<'a, K> {
    /// Room for `lanes` rows.
    pub fn new(ranker: &'a Ranker, lanes: usize) -> Self {
        let keys = vec![K::zeroed(); ranker.forest.slots().all().len() * lanes];
        Self { ranker, keys, lanes, rows: 0, present: Vec::new() }
    }

    /// The number of rows that it holds now.
    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    pub fn get(&self, slot: usize, row: usize) -> u32 {
        self.keys[slot * self.lanes + row].into()
    }

    /// One slot's keys, in a block with room for `N` rows.
    #[inline(always)]
    pub fn of_slot<const N: usize>(&self, slot: usize) -> &[K; N] {
        &self.keys.as_chunks().0[slot]
    }

    /// Each slot's keys, in a block of [`LANES`] narrow keys.
    #[inline(always)]
    pub fn bytes(&self) -> &[[u8; LANES]] {
        bytemuck::cast_slice(&self.keys).as_chunks().0
    }

    /// Replaces the keys by those of some rows.
    pub fn fill(&mut self, matrix: &Matrix<'_>, rows: Range<usize>) {
        with_values!(matrix, |values| self.fill_from(matrix, values, rows.clone()));
        self.rows = rows.len();
    }

    fn fill_from<T: Ordered>(&mut self, matrix: &Matrix<'_>, values: &[T], rows: Range<usize>) {
        let (row_step, column_step) = match matrix.storage() {
            Storage::RowMajor => (matrix.columns(), 1),
            Storage::ColumnMajor { stride } => (1, *stride),
            Storage::Csr { offsets, indices } => {
                return self.scatter(&offsets[rows.start..=rows.end], indices, values, matrix.missing());
            }
        };
        let values = &values[rows.start * row_step..];
        let dense = Dense { values, rows: rows.len(), row_step, column_step, missing: matrix.missing() };
        rank(self.ranker.forest.slots(), &dense, self.lanes, &mut self.keys);
    }

    /// Takes time in proportion to the rows' entries, not to the slots, after the first block.
    fn scatter<T: Ordered>(&mut self, offsets: &[usize], indices: &[u32], values: &[T], missing: f32) {
        let (slots, tables) = (self.ranker.forest.slots(), self.ranker.sparse());
        if self.rows == 0 {
            for (keys, &absent) in self.keys.chunks_exact_mut(self.lanes).zip(&tables.absent_keys) {
                keys.fill(K::of(absent));
            }
        }
        for (slot, row) in self.present.drain(..) {
            self.keys[slot as usize * self.lanes + row as usize] = K::of(tables.absent_keys[slot as usize]);
        }
        for (row, ends) in offsets.windows(2).enumerate() {
            for (&feature, &value) in indices[ends[0]..ends[1]].iter().zip(&values[ends[0]..]) {
                let Some(&[first, end]) = tables.feature_starts.get(feature as usize..feature as usize + 2)
                else {
                    continue;
                };
                for index in first..end {
                    let key = key_of(slots, &slots.all()[index as usize], value, missing);
                    self.keys[index as usize * self.lanes + row] = K::of(key);
                    self.present.push((index, row as u32));
                }
            }
        }
    }
}

#[inline(always)]
fn key_of<T: Ordered>(slots: &Slots, slot: &Slot, value: T, missing: f32) -> u32 {
    if value.single() == missing { slot.missing_key } else { slots.key(slot, value) }
}

/// Dense rows: cell `(row, column)` is at `row * row_step + column * column_step`.
struct Dense<'a, T> {
    values: &'a [T],
    rows: usize,
    row_step: usize,
    column_step: usize,
    missing: f32,
}

#[multiversion(targets = "simd")]
fn rank<T: Ordered, K: Key>(slots: &Slots, dense: &Dense<'_, T>, lanes: usize, keys: &mut [K]) {
    let Dense { values, row_step, column_step, missing, .. } = *dense;
    let (mut group, mut tile) = ([T::zeroed(); GROUP], [[T::zeroed(); TILE_COLUMNS]; GROUP]);
    // Wide rows are read a cache line at a time, if most lines hold a feature that is used.
    let tiled = (4 * TILE_COLUMNS..=slots.all().len() * TILE_COLUMNS / 2).contains(&row_step);
    for first in (0..dense.rows).step_by(GROUP) {
        let (count, values) = (GROUP.min(dense.rows - first), &values[first * row_step..]);
        let mut tile_columns = 0..0;
        if tiled && count >= LEAST_GROUP {
            // The processor fetches ahead for this loop, but not for 64 rows at once.
            let lines = values[..count * row_step].iter().step_by(64 / size_of::<T>());
            std::hint::black_box(lines.fold(0, |all, &value| all | bytemuck::bytes_of(&value)[0]));
        }
        for (&slot, keys) in slots.all().iter().zip(keys.chunks_exact_mut(lanes)) {
            let (feature, keys) = (slot.feature as usize, &mut keys[first..first + count]);
            let column = &values[feature * column_step..];
            if count < LEAST_GROUP || matches!(slot.kind(), SlotKind::HighWord | SlotKind::LowWord) {
                for (row, key) in keys.iter_mut().enumerate() {
                    *key = K::of(key_of(slots, &slot, column[row * row_step], missing));
                }
                continue;
            }
            if tiled {
                if !tile_columns.contains(&feature) {
                    let start = feature.min(row_step - TILE_COLUMNS);
                    tile_columns = start..start + TILE_COLUMNS;
                    for (row, cells) in tile[..count].iter_mut().enumerate() {
                        cells.copy_from_slice(&values[row * row_step + start..][..TILE_COLUMNS]);
                    }
                }
                for (value, cells) in group.iter_mut().zip(&tile) {
                    *value = cells[(feature - tile_columns.start) % TILE_COLUMNS];
                }
            } else if row_step == 1 {
                group[..count].copy_from_slice(&column[..count]);
            } else {
                for (row, value) in group[..count].iter_mut().enumerate() {
                    *value = column[row * row_step];
                }
            }
            let (ranks, mut found) =
                (search(&T::thresholds(slots)[slot.thresholds()], &group), [K::zeroed(); GROUP]);
            for ((key, rank), value) in found.iter_mut().zip(&ranks).zip(&group) {
                let is_missing = slot.is_missing(*value) | (value.single() == missing);
                *key = K::of(select_unpredictable(is_missing, slot.missing_key, *rank));
            }
            match keys.first_chunk_mut() {
                Some(whole) => *whole = found,
                None => keys.copy_from_slice(&found[..count]),
            }
        }
    }
}

/// The number of thresholds below each value.
#[inline(always)]
fn search<T: Ordered>(thresholds: &[T::Order], values: &[T; GROUP]) -> [u32; GROUP] {
    let mut places = [values[0].order(); GROUP];
    for (place, value) in places.iter_mut().zip(values) {
        *place = value.order();
    }
    if thresholds.len() <= MOST_COUNTED {
        return count_below(thresholds.iter(), &places);
    }
    if thresholds.len() > WINDOW * MOST_COUNTED {
        return bisect(thresholds, &places);
    }
    // Counting the last threshold of each window finds the one window that is left to count.
    let mut ranks = count_below(thresholds[WINDOW - 1..].iter().step_by(WINDOW), &places);
    for (rank, place) in ranks.iter_mut().zip(&places) {
        let start = (*rank as usize * WINDOW).min(thresholds.len() - WINDOW);
        let window = &thresholds[start..][..WINDOW];
        let below =
            window.iter().enumerate().fold(0u16, |bits, (at, edge)| bits | u16::from(edge < place) << at);
        *rank = start as u32 + below.count_ones();
    }
    ranks
}

#[inline(always)]
fn count_below<'a, O: Ord + 'a>(
    thresholds: impl Iterator<Item = &'a O>,
    places: &[O; GROUP],
) -> [u32; GROUP] {
    let mut counts = [0; GROUP];
    for threshold in thresholds {
        for (count, place) in counts.iter_mut().zip(places) {
            *count += u32::from(threshold < place);
        }
    }
    counts
}

/// Binary searches, eight at a time so that their loads overlap.
#[inline(always)]
fn bisect<O: Ord>(thresholds: &[O], places: &[O; GROUP]) -> [u32; GROUP] {
    let mut ranks = [0; GROUP];
    for (ranks, places) in ranks.as_chunks_mut::<8>().0.iter_mut().zip(places.as_chunks::<8>().0) {
        let (mut found, mut span) = ([0; 8], thresholds.len() + 1);
        while span > 1 {
            let half = span / 2;
            for (found, place) in found.iter_mut().zip(places) {
                *found = select_unpredictable(thresholds[*found + half - 1] < *place, *found + half, *found);
            }
            span -= half;
        }
        *ranks = found.map(|found| found as u32);
    }
    ranks
}
