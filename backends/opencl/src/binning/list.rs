//! Writing rows in the sparse layout.

use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::{Bins, PagePlan, PageWriter, RawRows};
use clboost_core::data::Key;

use super::symbol::{Feature, features, upload_bounds};
use super::{DevicePage, Job, THREADS, by_rows};
use crate::runtime::{Buffer, Grid};

/// The entries of each piece so far. They are joined at the end, when their number is known.
pub struct Lister {
    job: Job,
    plan: PagePlan,
    features: Buffer<Feature>,
    bounds: Buffer<Key>,
    parts: Vec<Buffer<u32>>,
    offsets: Vec<u64>,
}

impl Lister {
    pub(super) fn new(job: Job, plan: PagePlan) -> Result<Self> {
        let features = job.queue.buffer_from(&features(&plan.cuts, &[]))?;
        let bounds = upload_bounds(&plan.cuts, &job.queue)?;
        Ok(Self { job, plan, features, bounds, parts: Vec::new(), offsets: vec![0] })
    }
}

impl PageWriter for Lister {
    fn append(&mut self, rows: RawRows<'_>) -> Result<()> {
        let (job, total_bins) = (&self.job, self.plan.cuts.total_bins() as u32);
        job.each_piece(rows, |piece| {
            let ((shape, values, offsets, indices), len) = (piece.cells(), piece.rows.len());
            let (entries, counts) = (job.device().buffer::<u32>(values.len())?, job.queue.zeros::<u32>(len)?);
            let arguments = (
                shape,
                values,
                offsets,
                indices,
                &self.features,
                &self.bounds,
                total_bins,
                &entries,
                &counts,
            );
            job.queue.launch(&mut job.kernel("find_entries")?, by_rows(len), arguments)?;

            // The host needs the offsets anyway, so it turns the rows' lengths into their starts.
            let mut starts = job.queue.read_vec(&counts, ..)?;
            let (before, mut total) = (self.offsets[self.offsets.len() - 1], 0);
            self.offsets.extend(starts.iter_mut().map(|start| {
                total += std::mem::replace(start, total);
                before + u64::from(total)
            }));
            job.queue.write(&counts, 0, &starts)?;
            let lists = job.device().buffer(total as usize)?;
            let arguments = (shape, offsets, &entries, &counts, &lists);
            job.queue.launch(&mut job.kernel("list_entries")?, Grid::covering(len, THREADS), arguments)?;
            self.parts.push(lists);
            Ok(())
        })
    }

    fn finish(mut self: Box<Self>) -> Result<Arc<dyn Bins>> {
        let queue = &self.job.queue;
        let symbols = if self.parts.len() == 1 {
            self.parts.remove(0)
        } else {
            let (joined, mut at) = (queue.device().buffer(self.parts.iter().map(Buffer::len).sum())?, 0);
            for part in self.parts.drain(..) {
                queue.copy(&part, .., &joined, at)?;
                at += part.len();
            }
            joined
        };
        let offsets = queue.buffer_from(&self.offsets)?;
        queue.finish()?;
        Ok(Arc::new(DevicePage::planned(self.plan, symbols, Some(offsets))))
    }
}
