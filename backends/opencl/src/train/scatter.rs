//! Launching the kernel that takes the place of the partition and the histogram on small pages.

use clboost_core::Result;
use clboost_core::data::Layout;
use clboost_core::train::grow::Grove;

use super::partition::{Batch, Partition, Work};
use super::rows::Rows;
use super::shape::{Shape, THREADS};
use crate::runtime::{Grid, Kernel};

/// With more cells than this in a grove's rows, two launches are quicker on an H100.
const MOST_CELLS: usize = 4 << 20;

/// Atomics on one address wait for each other: a feature of `n` bins is as slow as this many over `n` others.
const CROWDING: usize = 64;

/// The most cells in a slot, which one work-group has to clear.
const MOST_SLOT_CELLS: usize = 1 << 15;

pub struct Scatter(Kernel);

impl Scatter {
    /// The kernel, if it suits these rows, none of whose features has fewer than `fewest_bins`.
    pub fn new(rows: &Rows, grove: &Grove, fewest_bins: usize) -> Result<Option<Self>> {
        let (page, planes) = (&rows.page, grove.planes());
        let cells = page.rows * grove.trees.len() * planes * page.cuts.features().max(CROWDING / fewest_bins);
        let is_small = cells <= MOST_CELLS && planes * page.cuts.total_bins() <= MOST_SLOT_CELLS;
        let suits = is_small && grove.alone && page.layout != Layout::Sparse;
        suits.then(|| rows.program.kernel("scatter").map(Self)).transpose()
    }

    /// Splits the nodes of a batch of all the step's tasks, and adds to the slots of the built children.
    pub fn run(
        &mut self,
        rows: &Rows,
        partition: &Partition,
        work: &Work<'_>,
        batch: Batch,
        trees: usize,
    ) -> Result<()> {
        let groups = [(rows.page.rows * Shape::SCATTER_THREADS).div_ceil(THREADS), trees, 1];
        let Work { board, map, growth, pool } = *work;
        let (features, gradients) = (&rows.features, &rows.scores.gradients);
        let arguments = (
            board,
            map,
            growth,
            batch,
            features.len() as u32,
            features,
            rows.routed(),
            gradients,
            &partition.positions,
            pool,
        );
        rows.queue().launch(&mut self.0, Grid { groups, threads: THREADS }, arguments)
    }
}
