//! Launching the histogram kernel.

use bytemuck::{Pod, Zeroable};
use clboost_core::Result;
use clboost_core::train::grow::Grove;

use super::partition::{Growth, Partition, Work};
use super::rows::Rows;
use super::strips::{Member, Strip, Strips};
use crate::runtime::{Buffer, Grid, Kernel};

// These count rows, and were measured on an H100 with the `small`, `year` and `covtype` benchmarks.
/// What it costs a work-group to start on a node.
const LEAST_CHARGE: usize = 1280;
/// What it costs to start on one and to flush it.
const MOST_CHARGE: usize = 2560;
/// A run this short is added straight to global memory, unless its node crowds the bins of some feature.
const DIRECT_ROWS: usize = 192;
const DIRECT_ROWS_PER_BIN: usize = 128;
/// No work-group is started for less.
const LEAST_RANGE: usize = 32;

/// The most work-groups that a compute unit is given, where there are few strips.
const MOST_GROUPS: usize = 4;

/// `Tuning` of histogram.cl.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Tuning {
    limbs: u32,
    least_charge: u32,
    most_charge: u32,
    direct_rows: u32,
    direct_node_rows: u32,
}

/// How one step's histograms are shared out.
#[derive(Clone, Copy)]
pub struct Plan {
    pub growth: Growth,
    ranges: usize,
    tuning: Tuning,
}

impl Plan {
    /// The plan that adds to what the slots hold.
    pub fn without_clearing(self) -> Self {
        Self { growth: Growth { whole_rows: 0, clears: 0, ..self.growth }, ..self }
    }

    /// The plan that only records the new segments.
    pub fn without_histograms(self) -> Self {
        Self { ranges: 1, tuning: Tuning { limbs: 0, ..self.tuning }, ..self.without_clearing() }
    }
}

/// The histogram kernel, with a page's strips.
pub struct Histogram {
    kernel: Kernel,
    strips: Buffer<Strip>,
    first_members: Buffer<u32>,
    members: Buffer<Member>,
    all_local: bool,
    /// Of any feature that a split can use.
    pub fewest_bins: usize,
}

impl Histogram {
    pub fn new(rows: &Rows) -> Result<Self> {
        let cuts = &rows.page.cuts;
        let strips = Strips::of(cuts, &rows.page.layout, &rows.shape);
        Ok(Self {
            kernel: rows.program.kernel("histogram")?,
            strips: rows.queue().buffer_from(&strips.strips)?,
            first_members: rows.queue().buffer_from(&strips.first_members)?,
            members: rows.queue().buffer_from(&strips.members)?,
            all_local: strips.are_local(),
            fewest_bins: (0..cuts.features())
                .map(|feature| cuts.bins(feature).len())
                .filter(|&bins| bins > 0)
                .min()
                .unwrap_or(1),
        })
    }

    /// Plans a step of `tasks` tasks, which builds about `share` of each tree's rows.
    pub fn plan(&self, rows: &Rows, grove: &Grove, tasks: usize, share: f32) -> Plan {
        let cost = ((grove.trees.len() * rows.page.rows) as f32 * share) as usize + tasks * LEAST_CHARGE;
        let (across, units) =
            (self.strips.len() * grove.planes(), rows.queue().device().capabilities().compute_units);
        // More groups on a unit even out their times, but each has its own flushes to make.
        let at_once = (cost * across / (units * rows.shape.histogram_rows)).clamp(1, MOST_GROUPS) * units;
        // The fewest waves of work-groups that leave little of the last one empty.
        let waves = (1..8).find(|waves| 10 * (waves * at_once % across) <= waves * at_once).unwrap_or(8);
        let ranges = (waves * at_once / across).min(cost / LEAST_RANGE).max(1);
        let range = cost / ranges;

        let growth = Growth {
            page: rows.page_shape(),
            clears: 1,
            first_output: grove.first_output as u32,
            listed_roots: (grove.sampled || grove.planes() > grove.width).into(),
            whole_rows: if self.all_local && range > 2 * MOST_CHARGE { (range / 2) as u32 } else { 0 },
        };
        let tuning = Tuning {
            limbs: 1 + u32::from(grove.wide),
            least_charge: LEAST_CHARGE as u32,
            most_charge: MOST_CHARGE as u32,
            direct_rows: DIRECT_ROWS as u32,
            direct_node_rows: (DIRECT_ROWS_PER_BIN * self.fewest_bins) as u32,
        };
        Plan { growth, ranges, tuning }
    }

    pub fn build(&mut self, rows: &Rows, partition: &Partition, work: &Work<'_>, plan: Plan) -> Result<()> {
        let groups = [self.strips.len(), work.map.planes as usize, plan.ranges];
        let arguments = (
            work.board,
            work.map,
            work.growth,
            plan.tuning,
            &self.strips,
            &self.first_members,
            &self.members,
            &rows.page.symbols,
            rows.page.offsets.as_ref(),
            &rows.scores.gradients,
            &partition.lists,
            &partition.segments,
            &partition.counts,
            work.pool,
        );
        rows.queue().launch(
            &mut self.kernel,
            Grid { groups, threads: rows.shape.histogram_threads },
            arguments,
        )
    }
}
