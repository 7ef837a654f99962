//! Writing rows of symbols.

use std::ops::Range;
use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::{Bins, PagePlan, PageWriter, RawRows};
use clboost_core::data::{Aligned, Cuts, DenseLayout, Layout, Matrix, Page, Symbols};
use multiversion::multiversion;
use rayon::prelude::*;

use super::cells::{TILE_ROWS, column_keys, pieces, visit_present};
use super::search::Search;
use crate::Cpu;

/// A page whose first `written` rows are done.
pub struct Writer {
    cpu: Cpu,
    searches: Vec<Search>,
    page: Page,
    written: usize,
}

impl Writer {
    pub fn new(cpu: Cpu, PagePlan { base_row, rows, cuts, layout }: PagePlan) -> Self {
        let symbols = match layout {
            Layout::Dense(layout) => Symbols::Dense {
                bytes: Aligned::new(rows * layout.stride(), crate::huge::zeroed),
                layout: layout.into(),
            },
            Layout::Sparse => Symbols::Sparse { offsets: vec![0], bins: Vec::new() },
        };
        let searches = cpu.pool().install(|| Search::of_each(&cuts));
        Self { cpu, searches, page: Page { base_row, rows, cuts, symbols }, written: 0 }
    }
}

impl PageWriter for Writer {
    fn append(&mut self, RawRows { matrix, .. }: RawRows<'_>) -> Result<()> {
        let (searches, cuts) = (&self.searches[..], &*self.page.cuts);
        self.cpu.pool().install(|| match &mut self.page.symbols {
            Symbols::Dense { layout, bytes } => {
                let bytes = &mut bytes[self.written * layout.stride()..][..matrix.rows() * layout.stride()];
                let tiles =
                    pieces(matrix.rows(), TILE_ROWS).zip(bytes.par_chunks_mut(TILE_ROWS * layout.stride()));
                if matrix.is_sparse() {
                    let blank = layout.missing_row(cuts);
                    tiles.for_each(|(tile, bytes)| scatter(matrix, tile, searches, layout, &blank, bytes));
                } else {
                    tiles.for_each(|(tile, bytes)| pack(matrix, tile, searches, layout, bytes));
                }
            }
            Symbols::Sparse { offsets, bins } => append_sparse(matrix, searches, cuts, offsets, bins),
        });
        self.written += matrix.rows();
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<Arc<dyn Bins>> {
        Ok(Arc::new(self.page))
    }
}

/// Bins a tile of a dense matrix into zeroed rows.
#[multiversion(targets = "simd")]
fn pack(
    matrix: &Matrix<'_>,
    tile: Range<usize>,
    searches: &[Search],
    layout: &DenseLayout,
    bytes: &mut [u8],
) {
    let (mut buffer, stride) = ([0; TILE_ROWS], layout.stride());
    // Writing before reading spares each fresh page of memory a second fault.
    bytes.fill(0);
    for (column, (search, &field)) in searches.iter().zip(&layout.fields).enumerate() {
        let symbols = column_keys(matrix, &tile, column, &mut buffer);
        search.symbols(symbols);
        for (row, &symbol) in bytes.chunks_exact_mut(stride).zip(symbols.iter()) {
            field.flip(row, symbol as u16);
        }
    }
}

/// Bins a tile of a sparse matrix, starting each row with every value missing.
#[multiversion(targets = "simd")]
fn scatter(
    matrix: &Matrix<'_>,
    tile: Range<usize>,
    searches: &[Search],
    layout: &DenseLayout,
    blank: &[u8],
    bytes: &mut [u8],
) {
    for (row, bytes) in tile.zip(bytes.chunks_exact_mut(blank.len())) {
        bytes.copy_from_slice(blank);
        visit_present(
            matrix,
            row,
            #[inline(always)]
            |column, key| {
                let search = &searches[column];
                layout.fields[column].flip(bytes, (search.symbol(key) ^ search.bins) as u16);
            },
        );
    }
}

fn append_sparse(
    matrix: &Matrix<'_>,
    searches: &[Search],
    cuts: &Cuts,
    offsets: &mut Vec<u64>,
    bins: &mut Vec<u32>,
) {
    let tiles: Vec<_> =
        pieces(matrix.rows(), TILE_ROWS).map(|tile| list(matrix, tile, searches, cuts)).collect();
    bins.reserve(tiles.iter().map(|(_, entries)| entries.len()).sum());
    for (ends, entries) in tiles {
        offsets.extend(ends.iter().map(|end| (bins.len() + end) as u64));
        bins.extend(entries);
    }
}

/// Where each row of a tile ends among its entries, and the entries.
#[multiversion(targets = "simd")]
fn list(matrix: &Matrix<'_>, tile: Range<usize>, searches: &[Search], cuts: &Cuts) -> (Vec<usize>, Vec<u32>) {
    let (mut ends, mut entries) = (Vec::with_capacity(tile.len()), Vec::new());
    for row in tile {
        let start = entries.len();
        visit_present(
            matrix,
            row,
            #[inline(always)]
            |column, key| {
                let search = &searches[column];
                if search.tells_apart() {
                    let symbol = search.symbol(key);
                    let stranger = (cuts.total_bins() + column) as u32;
                    entries.push(if symbol < search.bins {
                        cuts.offsets()[column] + symbol
                    } else {
                        stranger
                    });
                }
            },
        );
        entries[start..].sort_unstable();
        ends.push(entries.len());
    }
    (ends, entries)
}
