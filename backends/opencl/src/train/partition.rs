//! Which node each row is in, and the segments of rows that histograms are built from.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use clboost_core::Result;
use clboost_core::train::grow::{Grove, NONE, Task};

use super::board::{Draft, Map};
use super::rows::{PageShape, Rows};
use super::shape::{Shape, THREADS};
use crate::runtime::{Buffer, Grid, Kernel};

/// `Growth` of segment.cl.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Growth {
    pub page: PageShape,
    pub first_output: u32,
    pub listed_roots: u32,
    pub whole_rows: u32,
    pub clears: u32,
}

/// `Batch` of partition.cl, and the trees that it touches.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Batch {
    first_task: u32,
    tasks: u32,
    first_tree: u32,
    trees: u32,
    first_node: u32,
    nodes: u32,
    task_of: u32,
}

impl Batch {
    /// The batches of any tasks. Their lookup table goes on the board.
    pub fn of_tasks(tasks: &[Task], draft: &mut Draft) -> Vec<Self> {
        let span = |tasks: &[Task], of: fn(&Task) -> u32| {
            let (least, most) = tasks.iter().map(of).fold((NONE, 0), |(a, b), id| (a.min(id), b.max(id)));
            (least, most - least + 1)
        };
        if tasks[0].parent == NONE {
            return Vec::new();
        }
        let (first_node, nodes) = span(tasks, |task| task.parent);
        let mut table = vec![NONE; nodes as usize];
        tasks.iter().zip(0..).for_each(|(task, index)| table[(task.parent - first_node) as usize] = index);
        let task_of = draft.put(&table);
        let batch = |(part, first_task): (&[Task], _)| {
            let (first_tree, trees) = span(part, |task| task.tree);
            Self { first_task, tasks: part.len() as u32, first_tree, trees, first_node, nodes, task_of }
        };
        tasks.chunks(Shape::PARTITION_TASKS).zip((0..).step_by(Shape::PARTITION_TASKS)).map(batch).collect()
    }

    /// One batch that finds the tasks of this one and of a `later` one, wherever they are.
    pub fn through(self, later: Self) -> Self {
        Self { nodes: later.first_node + later.nodes - self.first_node, ..self }
    }

    /// The batch of all tasks of a sprint's step, whose parents are among `nodes`.
    pub fn of_sprint(tasks: usize, trees: usize, nodes: Range<u32>, task_of: u32) -> Self {
        let (tasks, trees, first_node) = (tasks as u32, trees as u32, nodes.start);
        Self { first_task: 0, tasks, first_tree: 0, trees, first_node, nodes: nodes.len() as u32, task_of }
    }

    /// The batches that split all nodes at `depth` of complete trees.
    pub fn of_level(trees: u32, depth: u32) -> impl Iterator<Item = Self> {
        let all = trees << depth;
        (0..all).step_by(Shape::PARTITION_TASKS).map(move |first_task| {
            let tasks = (all - first_task).min(Shape::PARTITION_TASKS as u32);
            let first_tree = first_task >> depth;
            Self {
                first_task,
                tasks,
                first_tree,
                trees: ((first_task + tasks - 1) >> depth) - first_tree + 1,
                first_node: all - trees + first_task,
                nodes: tasks,
                task_of: NONE,
            }
        })
    }
}

/// The state of a page's rows in a grove.
pub struct Partition {
    plant: Kernel,
    clear: Kernel,
    split: Kernel,
    /// By tree and row; `u16` or `u32`, as the kernels were built.
    pub positions: Buffer<u16>,
    pub lists: Buffer<u32>,
    /// By node.
    pub segments: Buffer<[u32; 2]>,
    pub counts: Buffer<u32>,
}

impl Partition {
    pub fn new(rows: &Rows, grove: &Grove) -> Result<Self> {
        let (device, cells) = (rows.queue().device(), grove.trees.len() * rows.page.rows);
        Ok(Self {
            plant: rows.program.kernel("plant")?,
            clear: rows.program.kernel("clear")?,
            split: rows.program.kernel("partition")?,
            positions: device.buffer(cells * rows.position_bytes / size_of::<u16>())?,
            lists: device.buffer(cells)?,
            segments: device.buffer(grove.max_nodes)?,
            counts: device.buffer(grove.max_nodes)?,
        })
    }

    /// Puts the rows in the roots, adds up the map's totals, and clears the slots of its tasks.
    pub fn plant(&mut self, rows: &Rows, work: &Work<'_>, trees: usize) -> Result<()> {
        let grid = Grid { groups: [Self::groups(rows, work, trees), trees, 1], threads: THREADS };
        let (gradients, nodes) = (&rows.scores.gradients, self.counts.len() as u32);
        let Work { board, map, growth, pool } = *work;
        let arguments =
            (board, map, growth, gradients, &self.positions, &self.lists, &self.counts, nodes, pool);
        rows.queue().launch(&mut self.plant, grid, arguments)
    }

    /// Clears the slots of the map's tasks.
    pub fn clear(&mut self, rows: &Rows, work: &Work<'_>) -> Result<()> {
        let Work { board, map, growth, pool } = *work;
        let grid = Grid::linear(Self::groups(rows, work, 1), THREADS);
        rows.queue().launch(&mut self.clear, grid, (board, map, Growth { whole_rows: 0, ..growth }, pool))
    }

    /// Splits the nodes of a batch, and clears the slots of its tasks.
    pub fn split(&mut self, rows: &Rows, work: &Work<'_>, batch: Batch) -> Result<()> {
        let trees = batch.trees as usize;
        let grid = Grid { groups: [Self::groups(rows, work, trees), trees, 1], threads: THREADS };
        let Work { board, map, growth, pool } = *work;
        let (symbols, offsets) = (rows.routed(), rows.page.offsets.as_ref());
        let Self { positions, lists, segments, counts, split, .. } = self;
        let arguments = (
            board,
            map,
            growth,
            batch,
            &rows.features,
            symbols,
            offsets,
            &*positions,
            &*lists,
            &*segments,
            &*counts,
            pool,
        );
        rows.queue().launch(split, grid, arguments)
    }

    /// Enough work-groups for each tree to cover its rows, or the slots to clear, but no more than can run.
    fn groups(rows: &Rows, work: &Work<'_>, trees: usize) -> usize {
        let cells = work.map.task_count as usize * work.map.planes as usize * work.map.total_bins as usize;
        let items = rows.page.rows.max(cells / trees);
        items.div_ceil(THREADS * Shape::PARTITION_ROWS).clamp(1, rows.shape.streaming_groups.div_ceil(trees))
    }
}

/// What the kernels of one step share.
#[derive(Clone, Copy)]
pub struct Work<'a> {
    pub board: &'a Buffer<u32>,
    pub map: Map,
    pub growth: Growth,
    pub pool: &'a Buffer<clboost_core::train::grow::Sums>,
}
