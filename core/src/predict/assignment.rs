//! A job over many rows, done in stages between which it can be given up.

use std::ops::Range;
use std::sync::Arc;

use super::share::share_rows;
use crate::backend::Backend;
use crate::{Placement, Result, Work};

/// About how long a stage takes. The pause after one costs a GPU a few milliseconds.
const STAGE_SECONDS: f64 = 0.5;

/// No stage is shorter, so that each fills a device.
const LEAST_STAGE_ROWS: usize = 256;

/// The backends that were chosen for a job.
pub(crate) struct Assignment<'a> {
    pub backends: Vec<Arc<dyn Backend>>,
    device: &'a dyn Placement,
    stage_rows: usize,
}

impl<'a> Assignment<'a> {
    /// For `work` on this many rows.
    pub fn new(device: &'a dyn Placement, work: Work, rows: usize) -> Result<Self> {
        let backends = device.backends(work)?;
        let seconds = match &backends[0] {
            _ if work.core_seconds <= STAGE_SECONDS => 0.0,
            first if first.id().starts_with("gpu") => work.gpu_seconds,
            first => work.cpu_seconds(first.threads()?.current_num_threads()),
        };
        let stages = (seconds / STAGE_SECONDS) as usize + 1;
        Ok(Self { backends, device, stage_rows: rows.div_ceil(stages).max(LEAST_STAGE_ROWS) })
    }

    /// Calls `work(backend, rows, out)` on pieces that together cover `out`, which has `columns` values for
    /// each row.
    pub fn run(
        &self,
        columns: usize,
        out: &mut [f32],
        work: impl Fn(&Arc<dyn Backend>, Range<usize>, &mut [f32]) -> Result<()> + Sync,
    ) -> Result<()> {
        for (stage, out) in out.chunks_mut((self.stage_rows * columns).max(1)).enumerate() {
            if stage > 0 {
                self.device.proceed()?;
            }
            let first = stage * self.stage_rows;
            share_rows(&self.backends, columns, out, |backend, piece, out| {
                work(backend, first + piece.start..first + piece.end, out)
            })?;
        }
        Ok(())
    }
}
