//! Writing rows in the dense layout.

use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::{Bins, PagePlan, PageWriter, RawRows};
use clboost_core::data::{DenseLayout, Key, PIECE_BYTES, offsets_of};

use super::symbol::{Feature, features, upload_bounds};
use super::{DevicePage, Job, THREADS, by_rows};
use crate::runtime::{Buffer, Grid};

/// The most bounds that a piece of byte lanes can have.
pub const LOCAL_BOUNDS: usize = 256 * PIECE_BYTES;

/// The rows that a work-group bins with one load of its bounds.
pub const GROUP_ROWS: usize = 4 * THREADS;

const WORDS_PER_PIECE: u32 = (PIECE_BYTES / size_of::<u32>()) as u32;

/// A page whose first `written` rows are done.
pub struct Packer {
    job: Job,
    page: DevicePage,
    written: usize,
    bounds: Buffer<Key>,
    by_column: Buffer<Feature>,
    by_place: Buffer<Feature>,
    /// Where each piece of a row starts in `by_place`, and then the total.
    piece_starts: Buffer<u32>,
    /// A row of missing values.
    blank: Buffer<u8>,
}

impl Packer {
    pub(super) fn new(job: Job, plan: PagePlan, layout: &DenseLayout) -> Result<Self> {
        let (queue, mut features) = (&job.queue, features(&plan.cuts, &layout.fields));
        let by_column = queue.buffer_from(&features)?;
        features.sort_by_key(|feature| feature.word);
        let pieces = features.chunk_by_mut(|a, b| a.word / WORDS_PER_PIECE == b.word / WORDS_PER_PIECE);
        let piece_starts = offsets_of(pieces.map(|piece| {
            for at in 1..piece.len() {
                piece[at].first_in_piece = piece[at - 1].first_in_piece + piece[at - 1].bins;
            }
            piece.len()
        }));
        let symbols = job.device().buffer(plan.rows * layout.stride() / size_of::<u32>())?;
        Ok(Self {
            written: 0,
            bounds: upload_bounds(&plan.cuts, queue)?,
            by_column,
            by_place: queue.buffer_from(&features)?,
            piece_starts: queue.buffer_from(&piece_starts.iter().map(|&at| at as u32).collect::<Vec<_>>())?,
            blank: queue.buffer_from(&layout.missing_row(&plan.cuts))?,
            page: DevicePage::planned(plan, symbols, None),
            job,
        })
    }
}

impl PageWriter for Packer {
    fn append(&mut self, rows: RawRows<'_>) -> Result<()> {
        let Self { job, bounds, by_column, by_place, piece_starts, blank, .. } = &*self;
        let (symbols, pieces) = (&self.page.symbols, piece_starts.len() as u32 - 1);
        job.each_piece(rows, |piece| {
            let (shape, values, offsets, indices) = piece.cells();
            let (len, first) = (piece.rows.len(), (self.written + piece.rows.start) as u64);
            if rows.matrix.is_sparse() {
                let arguments = (len as u32, blank, pieces, symbols, first);
                job.queue.launch(&mut job.kernel("blank_rows")?, by_rows(len), arguments)?;
                let arguments = (shape, values, offsets, indices, by_column, bounds, pieces, symbols, first);
                job.queue.launch(&mut job.kernel("pack_sparse")?, by_rows(len), arguments)
            } else {
                let grid = Grid::linear(len.div_ceil(GROUP_ROWS) * pieces as usize, THREADS);
                let arguments =
                    (shape, values, offsets, indices, by_place, bounds, piece_starts, pieces, symbols, first);
                job.queue.launch(&mut job.kernel("pack_dense")?, grid, arguments)
            }
        })?;
        self.written += rows.matrix.rows();
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<Arc<dyn Bins>> {
        self.job.queue.finish()?;
        Ok(Arc::new(self.page))
    }
}
