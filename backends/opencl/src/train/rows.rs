//! A page of binned rows with its scores, and the program that reads them.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use clboost_core::Result;
use clboost_core::data::Layout;
use clboost_kernels::train as source;

use super::shape::{Shape, THREADS};
use super::strips::{Feature, features};
use crate::binning::DevicePage;
use crate::runtime::{Buffer, Grid, Kernel, Program, Queue};
use crate::scores::DeviceScores;

/// `PageShape` of route.cl.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct PageShape {
    rows: u32,
    stride: u32,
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
    score: Kernel,
}

impl Rows {
    pub fn new(page: Arc<DevicePage>, scores: Box<DeviceScores>) -> Result<Self> {
        let shape = Shape::of(scores.queue.device().capabilities());
        let features = scores.queue.buffer_from(&features(&page.cuts, &page.layout, &[]))?;
        let program = build(&scores.queue, &page.layout, &shape, 2)?;
        Ok(Self {
            score: program.kernel("score")?,
            page,
            scores,
            shape,
            features,
            program,
            position_bytes: 2,
        })
    }

    pub fn queue(&self) -> &Queue {
        &self.scores.queue
    }

    pub fn page_shape(&self) -> PageShape {
        let stride = match &self.page.layout {
            Layout::Dense(layout) => layout.stride() / size_of::<u32>(),
            Layout::Sparse => 0,
        };
        PageShape { rows: self.page.rows as u32, stride: stride as u32 }
    }

    /// Readies the program and the features for a grove of this many nodes and these monotone directions.
    pub fn prepare(&mut self, nodes: usize, directions: &[f32]) -> Result<()> {
        let bytes = if nodes < u16::MAX.into() { 2 } else { 4 };
        let program = build(self.queue(), &self.page.layout, &self.shape, bytes)?;
        self.score = program.kernel("score")?;
        (self.program, self.position_bytes) = (program, bytes);
        self.queue().write(&self.features, 0, &features(&self.page.cuts, &self.page.layout, directions))
    }

    /// Adds the leaves of a forest on the board to the margins, going on from `positions` if given.
    pub fn score(
        &mut self,
        board: &Buffer<u32>,
        forest: Forest,
        positions: Option<&Buffer<u16>>,
    ) -> Result<()> {
        let (page, shape) = (&self.page, self.page_shape());
        let arguments = (
            board,
            forest,
            shape,
            &self.features,
            &page.symbols,
            page.offsets.as_ref(),
            positions,
            &self.scores.margins,
        );
        self.scores.queue.launch(&mut self.score, Grid::covering(page.rows, THREADS), arguments)
    }
}

fn build(queue: &Queue, layout: &Layout, shape: &Shape, position_bytes: usize) -> Result<Program> {
    let sparse = *layout == Layout::Sparse;
    let sources = [
        source::BOARD,
        source::ROUTE,
        source::SEGMENT,
        source::PLANT,
        source::PARTITION,
        source::COUNTERS,
        if sparse { source::HISTOGRAM_SPARSE } else { source::HISTOGRAM_DENSE },
        source::HISTOGRAM,
        source::SCORE,
    ];
    let defines = [
        ("SPARSE", sparse.into()),
        ("POSITION_BYTES", position_bytes),
        ("PARTITION_TASKS", Shape::PARTITION_TASKS),
        ("PARTITION_ROWS", shape.partition_rows),
        ("THREADS", shape.histogram_threads),
        ("LANES", shape.lanes),
        ("LOCAL_BINS", shape.local_bins()),
        ("LOCAL_PAD", shape.pad),
        ("SKIP", super::shape::knob("skip", 0)),
    ];
    queue.device().program(&sources, &defines)
}
