//! A page of binned rows with its scores, and the program that reads them.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use clboost_core::Result;
use clboost_core::data::Layout;
use clboost_kernels::train as source;

use super::shape::{Shape, THREADS};
use super::strips::{Feature, features};
use crate::binning::DevicePage;
use crate::runtime::{Buffer, Grid, Program, Queue};
use crate::scores::DeviceScores;

/// Beside the histograms of rows of more bytes than this, routing takes too little time to be worth a copy.
const LONGEST_TRANSPOSED_ROW: usize = 256;

/// The copy may take one part in this many of the free memory.
const TRANSPOSED_SHARE: usize = 8;

/// `PageShape` of route.cl.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct PageShape {
    rows: u32,
    stride: u32,
    row_step: u32,
    byte_step: u32,
}

/// `Forest` of score.cl.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Forest {
    pub trees: u32,
    pub tree_count: u32,
    pub nodes: u32,
    pub categories: u32,
    pub values: u32,
    pub width: u32,
}

pub struct Rows {
    pub page: Arc<DevicePage>,
    pub scores: Box<DeviceScores>,
    pub shape: Shape,
    pub features: Buffer<Feature>,
    pub program: Program,
    /// The size of a node id in `program`.
    pub position_bytes: usize,
    /// The page byte by byte, for routing; empty if routing reads the rows.
    columns: Buffer<u32>,
}

impl Rows {
    pub fn new(page: Arc<DevicePage>, scores: Box<DeviceScores>) -> Result<Self> {
        let shape = Shape::of(scores.queue.device().capabilities());
        let features = scores.queue.buffer_from(&features(&page.cuts, &page.layout, &[]))?;
        let program = build(&scores.queue, &page.layout, &shape, 2)?;
        Ok(Self { page, scores, shape, features, program, position_bytes: 2, columns: Buffer::default() })
    }

    pub fn queue(&self) -> &Queue {
        &self.scores.queue
    }

    pub fn page_shape(&self) -> PageShape {
        let stride = match &self.page.layout {
            Layout::Dense(layout) => layout.stride() / size_of::<u32>(),
            Layout::Sparse => 0,
        };
        let (rows, stride) = (self.page.rows as u32, stride as u32);
        let (row_step, byte_step) = if self.columns.is_empty() { (4 * stride, 1) } else { (1, rows) };
        PageShape { rows, stride, row_step, byte_step }
    }

    /// The symbols as routing reads them.
    pub fn routed(&self) -> &Buffer<u32> {
        if self.columns.is_empty() { &self.page.symbols } else { &self.columns }
    }

    /// Makes the copy by columns, if there is ample room. A level then reads only the features it splits on.
    pub fn transpose(&mut self) -> Result<()> {
        let (shape, device, words) = (self.page_shape(), self.queue().device(), self.page.symbols.len());
        let is_short = (1..=LONGEST_TRANSPOSED_ROW / 4).contains(&(shape.stride as usize));
        if self.columns.is_empty() && is_short && 4 * words < device.available_memory() / TRANSPOSED_SHARE {
            let columns = device.buffer(words)?;
            let grid = Grid {
                groups: [self.page.rows.div_ceil(THREADS), shape.stride as usize / 4, 1],
                threads: THREADS,
            };
            self.queue().launch(
                &mut self.program.kernel("transpose")?,
                grid,
                (shape, &self.page.symbols, &columns),
            )?;
            self.columns = columns;
        }
        Ok(())
    }

    /// Readies the program and the features for a grove of this many nodes and these monotone directions.
    pub fn prepare(&mut self, nodes: usize, directions: &[f32]) -> Result<()> {
        let bytes = if nodes < u16::MAX.into() { 2 } else { 4 };
        let program = build(self.queue(), &self.page.layout, &self.shape, bytes)?;
        (self.program, self.position_bytes) = (program, bytes);
        self.queue().write(&self.features, 0, &features(&self.page.cuts, &self.page.layout, directions))
    }

    /// Adds the leaves of a forest on the board to the margins, going on from `positions` if given.
    pub fn score(&self, board: &Buffer<u32>, forest: Forest, positions: Option<&Buffer<u16>>) -> Result<()> {
        let (page, shape, symbols) = (&self.page, self.page_shape(), self.routed());
        let mut kernel = self.program.kernel("score")?;
        let arguments = (
            board,
            forest,
            shape,
            &self.features,
            symbols,
            page.offsets.as_ref(),
            positions,
            &self.scores.margins,
        );
        self.scores.queue.launch(&mut kernel, Grid::covering(page.rows, THREADS), arguments)
    }
}

fn build(queue: &Queue, layout: &Layout, shape: &Shape, position_bytes: usize) -> Result<Program> {
    let dense = if let Layout::Dense(dense) = layout { Some(dense) } else { None };
    let sparse = dense.is_none();
    let sources = [
        source::BOARD,
        source::ROUTE,
        source::SEGMENT,
        source::PLANT,
        source::PARTITION,
        source::SCATTER,
        source::COUNTERS,
        if sparse { source::HISTOGRAM_SPARSE } else { source::HISTOGRAM_DENSE },
        source::HISTOGRAM,
        source::SCORE,
        source::TRANSPOSE,
    ];
    let defines = [
        ("SPARSE", sparse.into()),
        ("POSITION_BYTES", position_bytes),
        ("PARTITION_TASKS", Shape::PARTITION_TASKS),
        ("PARTITION_ROWS", Shape::PARTITION_ROWS),
        ("THREADS", shape.histogram_threads),
        ("LANES", shape.lanes),
        ("LOCAL_BINS", shape.local_bins()),
        ("SCATTER_THREADS", Shape::SCATTER_THREADS),
        ("HAS_WIDE_LANES", dense.is_some_and(|dense| dense.wide_lanes > 0).into()),
    ];
    queue.device().program(&sources, &defines)
}
