//! Random rows whose bins are known without binning them.

use std::ops::Range;
use std::sync::Arc;

use clboost_core::Result;
use clboost_core::data::{Categories, Column, ColumnKind, Cuts, Dataset, Matrix, Schema};

use crate::harness::Random;

/// How one feature's values are drawn.
#[derive(Clone, Copy)]
pub struct Feature {
    pub bins: usize,
    pub categorical: bool,
    /// The share of rows that have a value.
    pub present: f64,
    /// Whether it repeats the feature before it, so that their splits tie.
    pub is_copy: bool,
}

pub fn numeric(bins: usize) -> Feature {
    Feature { bins, categorical: false, present: 1.0, is_copy: false }
}

pub fn categorical(bins: usize) -> Feature {
    Feature { categorical: true, ..numeric(bins) }
}

impl Feature {
    pub fn present(self, present: f64) -> Self {
        Self { present, ..self }
    }

    pub fn copy(self) -> Self {
        Self { is_copy: true, ..self }
    }
}

/// Rows in which every value is the number of its bin.
pub struct Table {
    pub cuts: Arc<Cuts>,
    /// Each row's features and symbols, by rising feature. A stranger's symbol is its feature's bins plus 1.
    pub rows: Vec<Vec<(usize, usize)>>,
}

impl Table {
    /// The `long_rows` have a value for every feature that is ever present.
    pub fn draw(rows: usize, features: &[Feature], long_rows: &[usize], random: &mut Random) -> Self {
        let mut table = vec![Vec::new(); rows];
        let (mut offsets, mut bounds, mut column) = (vec![0], Vec::new(), Vec::new());
        for (index, feature) in features.iter().enumerate() {
            let lowest = |bin| if bin == 0 && !feature.categorical { f32::NEG_INFINITY } else { bin as f32 };
            bounds.extend((0..feature.bins).map(lowest));
            offsets.push(bounds.len() as u32);
            if !feature.is_copy {
                column = draw_column(rows, *feature, long_rows, random);
            }
            column.iter().for_each(|&(row, bin)| table[row].push((index, bin)));
        }
        let kinds = features.iter().map(|feature| feature.categorical).collect();
        Self { cuts: Arc::new(Cuts::new(offsets, bounds, kinds)), rows: table }
    }

    /// Turns a row's categories into ones that the cuts lack.
    pub fn make_strangers(&mut self, row: usize) {
        for (feature, symbol) in &mut self.rows[row] {
            if self.cuts.is_categorical(*feature) {
                *symbol = self.cuts.bins(*feature).len() + 1;
            }
        }
    }

    /// A row's symbol, unless the value is missing.
    pub fn symbol(&self, row: usize, feature: usize) -> Option<usize> {
        let entries = &self.rows[row];
        entries.binary_search_by_key(&feature, |entry| entry.0).ok().map(|at| entries[at].1)
    }

    pub fn features(&self) -> Range<usize> {
        0..self.cuts.features()
    }

    pub fn dataset(&self) -> Result<Dataset<'static>> {
        let mut offsets = vec![0];
        self.rows.iter().for_each(|row| offsets.push(offsets[offsets.len() - 1] + row.len()));
        let columns: Vec<u32> = self.rows.iter().flatten().map(|entry| entry.0 as u32).collect();
        let values: Vec<f32> = self.rows.iter().flatten().map(|entry| entry.1 as f32).collect();
        let column = |feature| {
            let categories = self.cuts.is_categorical(feature).then_some(Categories::Unnamed);
            Column {
                kind: categories.map_or(ColumnKind::Numeric, ColumnKind::Categorical),
                ..Column::default()
            }
        };
        let schema = Schema::new(self.features().map(column).collect())?;
        Dataset::new(Matrix::csr(offsets, columns, values, self.cuts.features())?).with_schema(schema)
    }
}

/// The rows that have a value, rising, with their bins.
fn draw_column(
    rows: usize,
    feature: Feature,
    long_rows: &[usize],
    random: &mut Random,
) -> Vec<(usize, usize)> {
    if feature.present == 0.0 {
        return Vec::new();
    }
    let mut present: Vec<usize> = if feature.present < 0.1 {
        random.vec((rows as f64 * feature.present).ceil() as usize, |random| random.below(rows))
    } else {
        (0..rows).filter(|_| random.chance(feature.present)).collect()
    };
    present.extend(long_rows);
    present.sort_unstable();
    present.dedup();
    present.into_iter().map(|row| (row, random.below(feature.bins))).collect()
}
