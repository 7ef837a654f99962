//! Explanation: a piece's values become keys, kernels add to its sums, and the host spreads those out.

mod launch;

use clboost_core::Result;
use clboost_core::backend::Explaining;
use clboost_core::data::Matrix;
use clboost_core::explain::Task;
use rayon::prelude::*;

use self::launch::{Launcher, THREADS};
use crate::OpenCl;
use crate::predict::rows::{self, Page};
use crate::predict::stream::{PIECES_AT_ONCE, Stream};
use crate::runtime::Pending;

/// The most bytes that a piece takes for each of its rows' values, its keys and sums, and its stacks.
const WORKING_BYTES: usize = 256 << 20;

/// A piece downloads about this many bytes, so that the host finishes one while the device works on the next.
const DOWNLOAD_BYTES: usize = 8 << 20;

/// A piece has about this many steps at most, since a display driver ends a kernel that runs for seconds.
const MOST_STEPS: usize = 1 << 31;

/// Each host thread finishes at least this many values at a time.
const VALUES_PER_THREAD: usize = 1 << 15;

impl Explaining for OpenCl {
    fn explain(&self, task: &Task<'_>, matrix: &Matrix<'_>, out: &mut [f32]) -> Result<()> {
        let share = self.available_memory() / (4 * PIECES_AT_ONCE);
        let room = share.min(self.capabilities().max_allocation).min(WORKING_BYTES);
        let launcher = Launcher::new(self, task, room)?;
        let (cells, columns) = (task.cells() * task.plan.forest.outputs(), task.columns());
        let wanted = (DOWNLOAD_BYTES / (4 * cells)).min(MOST_STEPS / task.steps().max(1));
        let most_rows = wanted.max(1).next_multiple_of(THREADS).min(room / launcher.row_bytes()).max(1);

        let finish = |mut arriving: Pending<f32>, start: usize, out: &mut [f32]| {
            let rows = out.par_chunks_mut(columns).zip(arriving.wait()?.par_chunks(cells)).enumerate();
            let rows = rows.with_min_len(VALUES_PER_THREAD.div_ceil(columns));
            let finish = |(row, (out, sums))| task.finish(start / columns + row, sums, out);
            self.host_threads().map(|threads| threads.install(|| rows.for_each(finish)))
        };
        let mut stream = Stream::landing(self, out, &finish);
        let single = task.plan.forest.slots().are_single_precision();
        for piece in rows::pieces(matrix, single, most_rows, room) {
            let rows = piece.len();
            stream.push_to(rows * cells, rows * columns, |queue, results| {
                let page = Page::upload(queue, &matrix.slice(piece), single)?;
                Ok((launcher.enqueue(queue, &page, rows, results)?, page))
            })?;
        }
        stream.finish()
    }
}
