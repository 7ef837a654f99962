//! Sketching and binning.
//!
//! A matrix is uploaded once, piece by piece, while it is tallied. If there is room the pieces stay for the
//! other steps; if not, each step streams what it needs.

use clboost_core::Result;
use clboost_core::backend::{Binning, PagePlan, PageWriter, RawCopy, RawRows, TakeSample};
use clboost_core::data::sketch::{Draw, Tally};
use clboost_core::data::{Key, Layout, MAX_BINS, Matrix};

use crate::OpenCl;
use crate::runtime::{Grid, Kernel, Program, Queue};

mod cells;

mod distinct;

mod list;

mod pack;

mod page;
pub use page::DevicePage;

mod sample;

mod sort;

mod symbol;

mod tally;

const THREADS: usize = 256;

/// The threads that share a row, where a kernel goes by rows.
const ROW_THREADS: usize = 16;

/// A queue, and the kernels of this module.
struct Job {
    queue: Queue,
    program: Program,
}

impl Job {
    fn new(device: &OpenCl) -> Result<Self> {
        let defines = [
            ("THREADS", THREADS),
            ("ROW_THREADS", ROW_THREADS),
            ("MAX_BINS", MAX_BINS),
            ("SORT_TILE", sort::TILE),
            ("LOCAL_BOUNDS", pack::LOCAL_BOUNDS),
            ("PACK_ROWS", pack::GROUP_ROWS),
        ];
        Ok(Self { queue: device.queue()?, program: device.program(&clboost_kernels::BINNING, &defines)? })
    }

    fn device(&self) -> &OpenCl {
        self.queue.device()
    }

    fn kernel(&self, name: &'static str) -> Result<Kernel> {
        self.program.kernel(name)
    }

    /// The largest buffer of which a step may make `count`.
    fn room_for(&self, count: usize) -> usize {
        (self.device().available_memory() / count).min(self.device().capabilities().max_allocation)
    }
}

/// [`ROW_THREADS`] threads for each row.
fn by_rows(rows: usize) -> Grid {
    Grid::covering(rows * ROW_THREADS, THREADS)
}

impl Binning for OpenCl {
    fn threads(&self) -> Result<&rayon::ThreadPool> {
        self.host_threads()
    }

    fn tally(
        &self,
        matrix: &Matrix<'_>,
        weights: Option<&[f32]>,
        categorical: &[bool],
    ) -> Result<(Vec<Tally>, Option<RawCopy>)> {
        Job::new(self)?.tally(matrix, weights, categorical)
    }

    fn sample(&self, rows: RawRows<'_>, draw: &Draw<'_>, take: &TakeSample<'_>) -> Result<()> {
        Job::new(self)?.sample(rows, draw, take)
    }

    fn distinct(
        &self,
        rows: RawRows<'_>,
        weights: Option<&[f32]>,
        columns: &[usize],
        limit: usize,
    ) -> Result<Vec<Option<Vec<Key>>>> {
        Job::new(self)?.distinct(rows, weights, columns, limit)
    }

    fn page_writer(&self, plan: PagePlan) -> Result<Box<dyn PageWriter>> {
        let job = Job::new(self)?;
        Ok(match plan.layout.clone() {
            Layout::Dense(layout) => Box::new(pack::Packer::new(job, plan, &layout)?),
            Layout::Sparse => Box::new(list::Lister::new(job, plan)?),
        })
    }
}
