//! Histograms of rows in which most values are missing. Only present values cost time.
//!
//! A band is a run of consecutive features. Where a row has several entries in each band, every band has
//! its own copy of the rows: [`Slab`]s. Where bands outnumber a row's entries, those copies would be
//! mostly row offsets, so a node's entries are dealt out to the bands when it is built: [`Hand`]s.

use std::ops::Range;

use clboost_core::data::{Cuts, Page, Symbols};
use clboost_core::train::grow::Sums;
use multiversion::multiversion;

use super::band::{Band, Cell, Table};
use super::source::{Request, Stage, TILE};
use crate::train::blocks::Blocks;
use crate::train::fixed::Gradients;
use crate::train::memory::{AHEAD, prefetch, room};
use crate::train::owners::Owners;

/// The most rows in a [`Hand`].
pub const HAND_ROWS: usize = 1 << 14;

/// The bins of a row's present values, numbered among all bins. They rise.
pub fn entries_of<'a>(page: &'a Page, row: usize, buffer: &'a mut Vec<u32>) -> &'a [u32] {
    match &page.symbols {
        Symbols::Sparse { offsets, bins } => {
            let entries = &bins[offsets[row] as usize..offsets[row + 1] as usize];
            let strangers = entries.iter().rev().take_while(|&&bin| bin as usize >= page.cuts.total_bins());
            &entries[..entries.len() - strangers.count()]
        }
        Symbols::Dense { layout, bytes } => {
            let row = &bytes[row * layout.stride()..][..layout.stride()];
            let (entries, mut count) = (room(buffer, layout.fields.len()), 0);
            for (field, ends) in layout.fields.iter().zip(page.cuts.offsets().windows(2)) {
                let bin = ends[0] + u32::from(field.get(row));
                entries[count] = bin;
                count += usize::from(bin < ends[1]);
            }
            &entries[..count]
        }
    }
}

/// Bands of at most `cells` bins, or of one feature; and the band of each bin.
pub fn cut_bands(cuts: &Cuts, cells: usize) -> (Vec<Band>, Owners) {
    let (mut bands, mut starts): (Vec<Band>, _) = (Vec::new(), Vec::new());
    for (feature, bins) in (0..cuts.features()).map(|feature| cuts.bins(feature)).enumerate() {
        if bins.is_empty() {
            continue;
        }
        if bands.last().is_none_or(|band| band.cells() + bins.len() > cells) {
            bands.push(Band::default());
            starts.push(bins.start as u32);
        }
        bands[starts.len() - 1].push(feature, bins.len(), 0);
    }
    starts.push(cuts.total_bins() as u32);
    (bands, Owners::new(starts))
}

/// The entries that the rows of one block have in one band.
#[derive(Clone)]
pub struct Slab {
    /// Where each row starts, and then the total.
    offsets: Vec<u32>,
    cells: Vec<Cell>,
}

impl Slab {
    /// A slab of these rows for each of `bands` bands.
    pub fn cut(page: &Page, rows: Range<usize>, owners: &Owners, bands: usize) -> Vec<Self> {
        let mut slabs = vec![Self { offsets: vec![0], cells: Vec::new() }; bands];
        let mut buffer = Vec::new();
        for row in rows {
            let mut entries = entries_of(page, row, &mut buffer);
            for (band, slab) in slabs.iter_mut().enumerate() {
                let (start, end) = (owners.start(band), owners.start(band + 1));
                let own;
                (own, entries) = entries.split_at(entries.iter().take_while(|&&bin| bin < end).count());
                slab.cells.extend(own.iter().map(|bin| (bin - start) as Cell));
                slab.offsets.push(slab.cells.len() as u32);
            }
        }
        slabs.iter_mut().for_each(|slab| slab.cells.shrink_to_fit());
        slabs
    }
}

/// Adds the rows to one band's table. The slabs are by block and then band.
#[multiversion(targets = "simd")]
pub fn fill_from_slabs(
    slabs: &[Vec<Slab>],
    blocks: Blocks,
    request: Request<'_>,
    table: &mut Table,
    stage: &mut Stage,
) {
    let Request { gradients, tree, bands, mut rows, .. } = request;
    let locate = |row: u32| {
        let (block, row) = blocks.locate(row);
        (&slabs[block][bands.start], row)
    };
    let mut entries: Vec<&[Cell]> = Vec::new();
    while let tile @ [_, ..] = rows.take(TILE, &mut stage.tile) {
        entries.clear();
        entries.extend(tile.iter().enumerate().map(|(at, &row)| {
            if let Some((slab, later)) = tile.get(at + AHEAD).map(|&later| locate(later)) {
                prefetch(&slab.offsets, later);
            }
            prefetch(gradients.of_output(tree, 0).0, row as usize);
            let (slab, row) = locate(row);
            &slab.cells[slab.offsets[row] as usize..slab.offsets[row + 1] as usize]
        }));
        for plane in 0..gradients.grove.planes() {
            let (sums, cells) =
                (gradients.gather(tree, plane, tile, &mut stage.gradients), table.plane_mut(plane));
            for (at, (row, &sums)) in entries.iter().zip(sums).enumerate() {
                if let Some(later) = entries.get(at + AHEAD / 4) {
                    prefetch(later, 0);
                    prefetch(later, later.len());
                }
                row.iter().for_each(|&cell| cells[usize::from(cell)] += sums);
            }
        }
        if table.marking {
            entries.iter().for_each(|row| table.mark(row.iter().map(|&cell| cell.into())));
        }
    }
}

/// A cell, and a row's place in a [`Hand`].
pub type Entry = (Cell, u16);

/// Asks for the entries of a sparse row that comes a little later in `rows`, and the offsets of one after that.
fn prefetch_entries(page: &Page, rows: &[u32]) {
    /// The entries in a cache line, and the lines after which the processor follows on its own.
    const LINE: usize = 16;
    const LINES: usize = 8;

    if let (Symbols::Sparse { offsets, bins }, Some(&[soon, .., later])) = (&page.symbols, rows.get(4..12)) {
        prefetch(offsets, later as usize);
        let entries = offsets[soon as usize] as usize..offsets[soon as usize + 1] as usize;
        prefetch(bins, entries.end);
        entries.step_by(LINE).take(LINES).for_each(|at| prefetch(bins, at));
    }
}

/// Some rows of a node, with their entries sorted by band.
#[derive(Default)]
pub struct Hand {
    /// Where each band's entries start, and then the total.
    starts: Vec<usize>,
    entries: Vec<Entry>,
    /// By plane and then row.
    sums: Vec<Vec<Sums>>,
}

impl Hand {
    /// Deals out the entries of the rows in `stage`'s tile, which are at most [`HAND_ROWS`].
    pub fn deal(
        page: &Page,
        (owners, bands): (&Owners, usize),
        gradients: Gradients<'_>,
        tree: usize,
        stage: &mut Stage,
    ) -> Self {
        let mut buffer = Vec::new();
        // Band `b` is counted two places on, so that its cursor, one place on, ends as the next band's start.
        let mut starts = vec![0; bands + 2];
        stage.entries.clear();
        for (place, &row) in stage.tile.iter().enumerate() {
            prefetch_entries(page, &stage.tile[place..]);
            stage.entries.extend(entries_of(page, row as usize, &mut buffer).iter().map(|&bin| {
                let band = owners.of(bin);
                starts[band + 2] += 1;
                (band as u32, ((bin - owners.start(band)) as Cell, place as u16))
            }));
        }
        (2..starts.len()).for_each(|band| starts[band] += starts[band - 1]);
        let mut entries = vec![(0, 0); stage.entries.len()];
        for &(band, entry) in &stage.entries {
            let cursor = &mut starts[band as usize + 1];
            entries[*cursor] = entry;
            *cursor += 1;
        }
        let planes = 0..gradients.grove.planes();
        let sums =
            planes.map(|plane| gradients.gather(tree, plane, &stage.tile, &mut stage.gradients).to_vec());
        Self { starts, entries, sums: sums.collect() }
    }

    /// Adds the hand's entries in one band to its table.
    pub fn fill(&self, band: usize, table: &mut Table) {
        let entries = &self.entries[self.starts[band]..self.starts[band + 1]];
        for (plane, sums) in self.sums.iter().enumerate() {
            let cells = table.plane_mut(plane);
            entries.iter().for_each(|&(cell, row)| cells[usize::from(cell)] += sums[usize::from(row)]);
        }
        if table.marking {
            table.mark(entries.iter().map(|&(cell, _)| cell.into()));
        }
    }
}
