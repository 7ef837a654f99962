//! The form in which histograms read a page's rows.

use std::ops::Range;
use std::sync::Arc;

use clboost_core::data::{Page, Symbols};

use super::band::{Band, Table};
use super::entries::{Entry, Hand, Slab, cut_bands, entries_of, fill_from_slabs};
use super::lanes::{Lanes, STRIP_WORDS};
use crate::train::blocks::Blocks;
use crate::train::crew::Crew;
use crate::train::fixed::{Gradients, Staged};
use crate::train::owners::Owners;
use crate::train::partition::Rows;
use crate::train::split::FeatureSet;

/// Rows that are added together. Their copy fits the second-level cache.
pub const TILE: usize = 2048;

/// The rows from which the share of present values is estimated. It affects only speed.
const SAMPLE_ROWS: usize = 512;

/// Adding an entry costs as much as this many lanes, and finding a row's entries in a band this many.
const LANES_PER_ENTRY: f32 = 2.0;
const LANES_PER_LOOKUP: f32 = 24.0;

/// Likewise, dealing an entry and then adding it.
const LANES_PER_DEALT_ENTRY: f32 = 16.0;

/// A band of entries is sized to hold this many of a row's, within the fewest and the most cells.
const BAND_ENTRIES: f32 = 24.0;
const BAND_CELLS: [usize; 2] = [1 << 11, 1 << 15];

/// With fewer of a row's entries in a band than this, entries are dealt.
const LEAST_SLAB_ENTRIES: f32 = 4.0;

/// The cells that the tables of one strip may have in all planes together, to stay in the cache.
const STRIP_CELLS: usize = 1 << 16;

/// One thread's copy of a tile of rows.
#[derive(Default)]
pub struct Stage {
    pub tile: Vec<u32>,
    pub next: Vec<u32>,
    pub words: Vec<[u8; 8]>,
    /// Entries on their way to a hand, each after its band.
    pub entries: Vec<(u32, Entry)>,
    pub gradients: Staged,
}

/// Some rows, and the bands to add them to.
pub struct Request<'a> {
    pub gradients: Gradients<'a>,
    pub tree: usize,
    pub rows: Rows<'a>,
    pub bands: Range<usize>,
    /// Other features may be left out.
    pub features: FeatureSet<'a>,
}

enum Form {
    Lanes(Lanes),
    /// By block and then band.
    Slabs(Vec<Vec<Slab>>),
    Hands(Owners),
}

/// A page's bands, and the way to fill them.
pub struct Source {
    pub page: Arc<Page>,
    pub bands: Vec<Band>,
    /// The cells that one row adds to, on average.
    pub density: f32,
    /// The time that adding one row to one plane takes, in the time of one lane.
    pub row_cost: f32,
    blocks: Blocks,
    form: Form,
}

impl Source {
    /// Chooses the quickest form for the page, and makes whatever copy it needs.
    pub fn new(page: Arc<Page>, blocks: Blocks, crew: &mut Crew<()>) -> Self {
        let (mut sample, mut buffer) = (Vec::new(), Vec::new());
        let sampled = page.rows.min(SAMPLE_ROWS);
        (0..sampled).for_each(|at| sample.extend(entries_of(&page, at * page.rows / sampled, &mut buffer)));
        let density = match &page.symbols {
            Symbols::Dense { .. } => sample.len() as f32 / sampled.max(1) as f32,
            // A few very long rows would mislead a sample.
            Symbols::Sparse { bins, .. } => bins.len() as f32 / page.rows.max(1) as f32,
        };
        let share = density / sample.len().max(1) as f32;

        let cells = (page.cuts.total_bins() as f32 * BAND_ENTRIES / density) as usize;
        let (mut bands, owners) = cut_bands(&page.cuts, cells.clamp(BAND_CELLS[0], BAND_CELLS[1]));
        let deals = bands.len() as f32 > 1.0 + density / LEAST_SLAB_ENTRIES;
        let row_cost = if deals {
            density * LANES_PER_DEALT_ENTRY + LANES_PER_LOOKUP
        } else {
            density * LANES_PER_ENTRY + bands.len() as f32 * LANES_PER_LOOKUP
        };
        if let Symbols::Dense { layout, .. } = &page.symbols {
            let (lanes, bands) = Lanes::new(&page.cuts, layout);
            let lanes_cost = lanes.count() as f32;
            if lanes_cost <= row_cost {
                let density = bands.iter().map(|band| band.density).sum();
                return Self { page, bands, density, row_cost: lanes_cost, blocks, form: Form::Lanes(lanes) };
            }
        }
        sample.into_iter().for_each(|bin| bands[owners.of(bin)].density += share);
        let form = if deals {
            Form::Hands(owners)
        } else {
            let cut = |_: &mut (), block| Slab::cut(&page, blocks.rows_of(block), &owners, bands.len());
            Form::Slabs(crew.map(page.rows * row_cost as usize, blocks.count(), cut))
        };
        Self { page, bands, density, row_cost, blocks, form }
    }

    /// Whether a node's entries must be [dealt](Self::deal) before its tables are filled.
    pub fn deals(&self) -> bool {
        matches!(self.form, Form::Hands(_))
    }

    /// Deals the rows in `stage`'s tile.
    pub fn deal(&self, gradients: Gradients<'_>, tree: usize, stage: &mut Stage) -> Hand {
        match &self.form {
            Form::Hands(owners) => Hand::deal(&self.page, (owners, self.bands.len()), gradients, tree, stage),
            Form::Lanes(_) | Form::Slabs(_) => Hand::default(),
        }
    }

    /// The bands that are best filled in one pass over the rows: a *strip*.
    pub fn strip_bands(&self, planes: usize) -> usize {
        let Form::Lanes(_) = self.form else { return 1 };
        let widest = self.bands.iter().map(Band::cells).max().unwrap_or(1);
        1 << (STRIP_CELLS / (widest * planes)).clamp(1, STRIP_WORDS).ilog2()
    }

    /// The cells in a plane of a band's table.
    pub fn stride(&self, band: usize) -> usize {
        match &self.form {
            Form::Lanes(lanes) => lanes.stride(band),
            Form::Slabs(_) | Form::Hands(_) => self.bands[band].cells(),
        }
    }

    /// Adds rows to the open tables of one strip. `hands` are the same rows, if the source deals.
    pub fn fill(&self, request: Request<'_>, hands: &[Hand], tables: &mut [Table], stage: &mut Stage) {
        match (&self.form, &self.page.symbols) {
            (Form::Lanes(lanes), Symbols::Dense { bytes, .. }) => lanes.fill(bytes, request, tables, stage),
            (Form::Slabs(slabs), _) => fill_from_slabs(slabs, self.blocks, request, &mut tables[0], stage),
            _ => hands.iter().for_each(|hand| hand.fill(request.bands.start, &mut tables[0])),
        }
    }
}
