//! Binned rows in a device's memory.

use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::{Bins, PagePlan};
use clboost_core::data::{Aligned, Cuts, Layout, Page, Symbols};

use crate::runtime::{Buffer, Queue, copy_for_device};

/// Some consecutive binned rows, with the same bytes as a [`Page`].
#[derive(Debug)]
pub struct DevicePage {
    /// The number of the first row in the whole data set.
    pub base_row: u64,
    /// The number of rows.
    pub rows: usize,
    /// The bins that the symbols stand for.
    pub cuts: Arc<Cuts>,
    /// How the symbols lie.
    pub layout: Layout,
    /// Dense rows, four bytes to a word; or the entries of sparse ones.
    pub symbols: Buffer<u32>,
    /// Where each sparse row starts, and then the total.
    pub offsets: Option<Buffer<u64>>,
}

impl DevicePage {
    pub(super) fn planned(plan: PagePlan, symbols: Buffer<u32>, offsets: Option<Buffer<u64>>) -> Self {
        let PagePlan { base_row, rows, cuts, layout } = plan;
        Self { base_row, rows, cuts, layout, symbols, offsets }
    }

    /// Queues a copy of a host page. Another queue must wait for this one before it reads the result.
    pub fn upload(page: &Page, queue: &Queue) -> Result<Self> {
        let (layout, symbols, offsets) = match &page.symbols {
            Symbols::Dense { layout, bytes } => {
                let symbols = queue.device().buffer(bytes.len() / 4)?;
                queue.upload(&symbols, .., 1, |start, words: &mut [u32]| {
                    let part: &mut [u8] = bytemuck::cast_slice_mut(words);
                    copy_for_device(&bytes[4 * start..][..part.len()], part);
                })?;
                (Layout::Dense(layout.as_ref().clone()), symbols, None)
            }
            Symbols::Sparse { offsets, bins } => {
                (Layout::Sparse, queue.buffer_from(bins)?, Some(queue.buffer_from(offsets)?))
            }
        };
        Ok(Self {
            base_row: page.base_row,
            rows: page.rows,
            cuts: page.cuts.clone(),
            layout,
            symbols,
            offsets,
        })
    }

    /// A copy in host memory.
    pub fn download(&self, queue: &Queue) -> Result<Page> {
        let symbols = match &self.layout {
            Layout::Dense(layout) => {
                let mut bytes = Aligned::zeroed(self.rows * layout.stride());
                queue.download(&self.symbols, .., 1, |start, words| {
                    bytes[4 * start..][..4 * words.len()].copy_from_slice(bytemuck::cast_slice(words));
                    Ok(())
                })?;
                Symbols::Dense { layout: Arc::new(layout.clone()), bytes }
            }
            Layout::Sparse => {
                let offsets = self.offsets.as_ref().map_or(Ok(Vec::new()), |all| queue.read_vec(all, ..))?;
                let entries = offsets.last().map_or(0, |&total| total as usize);
                Symbols::Sparse { bins: queue.read_vec(&self.symbols, ..entries)?, offsets }
            }
        };
        Ok(Page { base_row: self.base_row, rows: self.rows, cuts: self.cuts.clone(), symbols })
    }
}

impl Bins for DevicePage {
    fn rows(&self) -> usize {
        self.rows
    }

    fn cuts(&self) -> &Arc<Cuts> {
        &self.cuts
    }
}
