//! Reading one feature's symbols for some rows of a block.

use std::sync::Arc;

use clboost_core::data::{Cuts, DenseLayout, Field, Page, Symbols};

use super::blocks::{Blocks, LocalRow};
use super::crew::Crew;
use super::memory::{AHEAD, prefetch, room};
use super::owners::Owners;

/// Beside the histograms of rows longer than this, a cache miss for each test costs too little to be
/// worth a second copy of the page.
const LONGEST_TRANSPOSED_ROW: usize = 512;

/// A sparse column is spread out to be read, unless it has this many entries for each row that is asked for.
const ENTRIES_PER_SEARCH: usize = 16;

/// One block of a page, column by column.
#[derive(Default)]
enum Transposed {
    /// No copy: the page's rows are read.
    #[default]
    Absent,
    /// By byte of the row, and then by row.
    Dense(Vec<u8>),
    /// The entries of `features[i]` are `starts[i]..starts[i + 1]`, with rising rows.
    Sparse { features: Vec<u32>, starts: Vec<usize>, rows: Vec<LocalRow>, symbols: Vec<u16> },
}

/// A page, to be read by column.
pub struct Columns {
    pub page: Arc<Page>,
    pub blocks: Blocks,
    transposed: Vec<Transposed>,
}

impl Columns {
    pub fn new(page: Arc<Page>, blocks: Blocks) -> Self {
        Self { page, blocks, transposed: Vec::new() }
    }

    /// Makes the copy by columns, which pays for itself within a tree or two.
    pub fn transpose(&mut self, crew: &mut Crew<()>) {
        let (page, blocks) = (&self.page, self.blocks);
        self.transposed = match &page.symbols {
            Symbols::Dense { layout, .. } if layout.stride() > LONGEST_TRANSPOSED_ROW => Vec::new(),
            Symbols::Dense { layout, bytes } => crew.map(bytes.len(), blocks.count(), |_, block| {
                let rows = blocks.rows_of(block);
                transpose_dense(layout, &bytes[rows.start * layout.stride()..], rows.len())
            }),
            Symbols::Sparse { offsets, bins } => {
                let owners = Owners::new(page.cuts.offsets().to_vec());
                crew.map(4 * bins.len(), blocks.count(), |_, block| {
                    let rows = blocks.rows_of(block);
                    transpose_sparse(&page.cuts, &owners, &offsets[rows.start..=rows.end], bins)
                })
            }
        };
    }

    /// Fills `out` with the symbols of `rows`, which rise. `spread` is scratch, all zero between calls.
    #[inline(always)]
    pub fn read(
        &self,
        feature: usize,
        block: usize,
        rows: &[LocalRow],
        out: &mut [u16],
        spread: &mut Vec<u16>,
    ) {
        let all = self.blocks.rows_of(block);
        let bins = self.page.cuts.bins(feature);
        let missing = bins.len() as u16;
        match (&self.page.symbols, self.transposed.get(block).unwrap_or(&Transposed::Absent)) {
            (Symbols::Dense { layout, .. }, Transposed::Dense(bytes)) => {
                let field = layout.fields[feature];
                read_column(field, &bytes[field.byte as usize * all.len()..], all.len(), rows, out);
            }
            (Symbols::Dense { layout, bytes }, _) => {
                let (field, stride) = (layout.fields[feature], layout.stride());
                let bytes = &bytes[all.start * stride..];
                for (at, (out, &row)) in out.iter_mut().zip(rows).enumerate() {
                    if let Some(&later) = rows.get(at + AHEAD) {
                        prefetch(bytes, usize::from(later) * stride + field.byte as usize);
                    }
                    *out = field.get(&bytes[usize::from(row) * stride..]);
                }
            }
            (_, Transposed::Sparse { features, starts, rows: present, symbols }) => {
                let entries =
                    features.binary_search(&(feature as u32)).map_or(0..0, |at| starts[at]..starts[at + 1]);
                let column = (&present[entries.clone()], &symbols[entries]);
                read_entries(column, missing, rows, out, room(spread, all.len()));
            }
            (Symbols::Sparse { offsets, bins: entries }, _) => {
                let stranger = (self.page.cuts.total_bins() + feature) as u32;
                for (out, &row) in out.iter_mut().zip(rows) {
                    let row = all.start + usize::from(row);
                    let entries = &entries[offsets[row] as usize..offsets[row + 1] as usize];
                    let next = entries.get(entries.partition_point(|&bin| (bin as usize) < bins.start));
                    *out = next.map_or(missing, |&bin| (bin as usize - bins.start).min(bins.len()) as u16);
                    *out += u16::from(entries.iter().rev().find(|&&bin| bin <= stranger) == Some(&stranger));
                }
            }
        }
    }
}

/// Reads a field from transposed bytes that start with its own column of `len` rows.
#[inline(always)]
fn read_column(field: Field, bytes: &[u8], len: usize, rows: &[LocalRow], out: &mut [u16]) {
    let low = &bytes[..len];
    if field.is_wide() {
        let high = &bytes[len..][..len];
        for (out, &row) in out.iter_mut().zip(rows) {
            *out = u16::from_le_bytes([low[usize::from(row)], high[usize::from(row)]]);
        }
    } else {
        out.iter_mut().zip(rows).for_each(|(out, &row)| *out = low[usize::from(row)].into());
        out.iter_mut().for_each(|out| *out = (*out >> field.shift) & field.mask);
    }
}

fn read_entries(
    (present, symbols): (&[LocalRow], &[u16]),
    missing: u16,
    rows: &[LocalRow],
    out: &mut [u16],
    spread: &mut [u16],
) {
    if present.len() > ENTRIES_PER_SEARCH * rows.len() {
        for (out, row) in out.iter_mut().zip(rows) {
            *out = present.binary_search(row).map_or(missing, |at| symbols[at]);
        }
        return;
    }
    present.iter().zip(symbols).for_each(|(&row, symbol)| spread[usize::from(row)] = symbol ^ missing);
    out.iter_mut().zip(rows).for_each(|(out, &row)| *out = spread[usize::from(row)] ^ missing);
    present.iter().for_each(|&row| spread[usize::from(row)] = 0);
}

fn transpose_dense(layout: &DenseLayout, bytes: &[u8], rows: usize) -> Transposed {
    /// Rows that are transposed together: a cache line of each column.
    const BATCH: usize = 64;

    let stride = layout.stride();
    let used = layout.fields.iter().map(|field| field.byte as usize + 1 + usize::from(field.is_wide())).max();
    let mut columns = vec![0; used.unwrap_or(0) * rows];
    for first in (0..rows).step_by(BATCH) {
        let batch = &bytes[first * stride..rows.min(first + BATCH) * stride];
        for (byte, column) in columns.chunks_exact_mut(rows).enumerate() {
            column[first..]
                .iter_mut()
                .zip(batch.chunks_exact(stride))
                .for_each(|(out, row)| *out = row[byte]);
        }
    }
    Transposed::Dense(columns)
}

fn transpose_sparse(cuts: &Cuts, owners: &Owners, offsets: &[u64], bins: &[u32]) -> Transposed {
    let entries = &bins[offsets[0] as usize..offsets[offsets.len() - 1] as usize];
    // A stranger is numbered after all bins, by its feature.
    let total = cuts.total_bins() as u32;
    let owner = |&bin: &u32| bin.checked_sub(total).unwrap_or_else(|| owners.of(bin) as u32);
    let owners: Vec<u32> = entries.iter().map(owner).collect();
    let mut cursors = vec![0; cuts.features()];
    owners.iter().for_each(|&feature| cursors[feature as usize] += 1);

    let (mut features, mut starts) = (Vec::new(), vec![0]);
    for (feature, cursor) in cursors.iter_mut().enumerate().filter(|(_, count)| **count > 0) {
        let start = starts[features.len()];
        starts.push(start + std::mem::replace(cursor, start));
        features.push(feature as u32);
    }
    let (mut rows, mut symbols) = (vec![0; entries.len()], vec![0; entries.len()]);
    let mut entries = entries.iter().zip(owners);
    for (row, ends) in offsets.windows(2).enumerate() {
        for (&bin, feature) in entries.by_ref().take((ends[1] - ends[0]) as usize) {
            let cursor = &mut cursors[feature as usize];
            rows[*cursor] = row as LocalRow;
            let (feature, offsets) = (feature as usize, cuts.offsets());
            symbols[*cursor] =
                (if bin < total { bin } else { offsets[feature + 1] + 1 } - offsets[feature]) as u16;
            *cursor += 1;
        }
    }
    Transposed::Sparse { features, starts, rows, symbols }
}
