//! Which histograms a step builds, keeps and derives, and how threads share that work.

use std::ops::Range;

use clboost_core::train::grow::{Grove, NodeId, Origin, Slot, Step};

use super::band::Band;
use super::pool::Pool;
use super::source::Source;
use crate::train::partition::Partition;

/// A node's rows are shared between threads only in parts that add to each cell this often.
const PART_ENTRIES_PER_CELL: f32 = 16.0;

/// The pieces of work for each thread, so that all finish at about the same time.
const PIECES_PER_THREAD: usize = 4;

/// Rough times in nanoseconds: to add one lane of one row, to search one cell, and to write one cell to a
/// slot and read it back.
const LANE_COST: f32 = 0.4;
const CELL_COST: f32 = 2.0;
const KEEP_COST: f32 = 0.8;

/// Searching only the occupied cells of a small node costs as much as this many cells for each entry.
const CELLS_PER_ENTRY: f32 = 3.0;

/// A child that is to be searched.
#[derive(Clone, Copy)]
pub struct Target {
    pub entry: usize,
    pub slot: Slot,
}

/// One histogram that comes from rows, and its sibling's if that follows from it.
pub struct Job {
    pub tree: usize,
    pub node: NodeId,
    pub rows: usize,
    pub built: Target,
    /// Whether the built histogram goes to its slot.
    pub kept: bool,
    pub derived: Option<Target>,
}

/// Some bands of a job, for one of `parts` parts of its rows.
pub struct Piece {
    pub job: usize,
    pub bands: Range<usize>,
    pub part: usize,
    pub parts: usize,
}

/// What planning depends on.
pub struct Planner<'a> {
    pub grove: &'a Grove,
    pub source: &'a Source,
    cells: f32,
}

impl<'a> Planner<'a> {
    pub fn new(grove: &'a Grove, source: &'a Source) -> Self {
        Self { grove, source, cells: source.bands.iter().map(Band::cells).sum::<usize>() as f32 }
    }

    fn entries_per_cell(&self, rows: usize) -> f32 {
        rows as f32 * self.source.density / self.cells
    }

    /// The time to build and search one plane of a node.
    fn building_cost(&self, rows: usize) -> f32 {
        let searched = (CELLS_PER_ENTRY * self.entries_per_cell(rows)).min(1.0);
        rows as f32 * self.source.row_cost * LANE_COST + searched * self.cells * CELL_COST
    }

    /// Whether deriving a node's larger child would be quicker than building it.
    fn is_worth_keeping(&self, rows: usize) -> bool {
        self.building_cost(rows) >= self.cells * (CELL_COST + KEEP_COST)
    }

    /// The jobs of a step. A shard that is alone departs from the step where it can see a quicker way: it
    /// builds the child with fewer rows, and keeps no histogram of a small node.
    pub fn jobs(&self, step: &Step, partition: &Partition, pool: &mut Pool) -> Vec<Job> {
        let mut jobs = Vec::new();
        for (index, task) in step.tasks.iter().enumerate() {
            let target = |side: usize| Target { entry: 2 * index + side, slot: task.children[side].slot };
            let node = |side: usize| task.node.left + side as NodeId;
            let job = |side: usize, derived: Option<Target>| {
                let rows = partition.rows_in(node(side));
                let kept = !self.grove.alone || step.keep && self.is_worth_keeping(rows);
                Job { tree: task.tree as usize, node: node(side), rows, built: target(side), kept, derived }
            };
            match task.children.iter().position(|child| child.origin == Origin::DERIVED) {
                Some(side) if !self.grove.alone => jobs.push(job(1 - side, Some(target(side)))),
                Some(side)
                    if pool.holds(target(side).slot)
                        && self.is_worth_keeping(partition.rows_in(task.parent)) =>
                {
                    let larger = usize::from(partition.rows_in(node(1)) > partition.rows_in(node(0)));
                    pool.swap(target(side).slot, target(larger).slot);
                    jobs.push(job(1 - larger, Some(target(larger))));
                }
                _ => {
                    let wanted = (0..2).filter(|&side| task.children[side].origin != Origin::ABSENT);
                    jobs.extend(wanted.map(|side| job(side, None)));
                }
            }
        }
        jobs
    }

    /// The time that a job takes, in nanoseconds.
    pub fn cost(&self, job: &Job) -> usize {
        let deriving = if job.derived.is_some() { self.cells * CELL_COST } else { 0.0 };
        (self.building_cost(job.rows) + deriving) as usize * self.grove.planes()
    }

    /// Cuts jobs into pieces for `threads` threads, the longest first. Rows are divided only if `by_rows`.
    pub fn pieces(&self, jobs: &[Job], threads: usize, by_rows: bool) -> Vec<Piece> {
        let total: usize = jobs.iter().map(|job| self.cost(job)).sum();
        let share = if threads == 1 { total } else { total / (threads * PIECES_PER_THREAD) }.max(1);
        let (bands, strip) = (self.source.bands.len(), self.source.strip_bands(self.grove.planes()));
        let strips = bands.div_ceil(strip).max(1);

        let mut pieces = Vec::new();
        for (index, job) in jobs.iter().enumerate() {
            // Whole strips divide for nothing. Parts of the rows must be merged, and parts of a strip each
            // read all rows.
            let wanted = self.cost(job).div_ceil(share).max(1);
            let most_parts =
                if by_rows { self.entries_per_cell(job.rows) / PART_ENTRIES_PER_CELL } else { 1.0 };
            let parts = wanted.div_ceil(strips).min(most_parts as usize).max(1);
            let each = bands.div_ceil(wanted.div_ceil(parts)).max(1);
            let each = if 2 * each > strip { each.next_multiple_of(strip) } else { each.next_power_of_two() };
            for bands in (0..bands).step_by(each).map(|first| first..bands.min(first + each)) {
                let cost = self.cost(job) * bands.len() / parts;
                pieces.extend(
                    (0..parts).map(|part| (cost, Piece { job: index, bands: bands.clone(), part, parts })),
                );
            }
        }
        pieces.sort_by_key(|&(cost, _)| std::cmp::Reverse(cost));
        pieces.into_iter().map(|(_, piece)| piece).collect()
    }
}
