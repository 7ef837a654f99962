//! A plan on a device, and the kernels that run its jobs.

use bytemuck::{Pod, Zeroable};
use clboost_core::data::Matrix;
use clboost_core::explain::{Job, Method, Move, Rule, Step, Task};
use clboost_core::forest::flat::FlatNode;
use clboost_core::{Error, Result};
use clboost_kernels::{
    EXPLAIN_APPROXIMATE, EXPLAIN_EXACT, EXPLAIN_INTERVENTIONAL, EXPLAIN_SUMS, PREDICT_KEYS,
};

use crate::OpenCl;
use crate::predict::keys::{BAND, KeyLayout, Ranker};
use crate::predict::rows::{self, Page};
use crate::runtime::{Buffer, Grid, Program, Queue};

pub(super) const THREADS: usize = 128;

/// The levels of a thread's stack that are private.
const NEAR_LEVELS: usize = 16;

/// The size of the larger of the kernels' `Frame` and `Fork`.
const FRAME_BYTES: usize = 64;

/// The most work-groups for each compute unit, if they keep stacks in global memory and if they do not.
const GROUPS_PER_UNIT: [usize; 2] = [16, 1024];

/// `Piece` of `sums.cl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Piece {
    tasks: u64,
    jobs: u32,
    rows: u32,
    others: u32,
    cells: u32,
    bias: u32,
    layout: KeyLayout,
}

/// The buffers that the queued work of a piece uses: its keys, sums and stacks.
pub(super) type Scratch = (Buffer<u32>, Buffer<i64>, Buffer<u8>);

pub(super) struct Launcher<'a> {
    task: &'a Task<'a>,
    /// The bytes that a piece's stacks may take.
    room: usize,
    program: Program,
    ranker: Ranker,
    jobs: Buffer<Job>,
    nodes: Buffer<FlatNode>,
    slot_features: Buffer<u32>,
    steps: Buffer<u32>,
    rules: Buffer<Rule>,
    means: Buffer<f32>,
    /// The keys of the background rows, in parts, each with its number of rows.
    background: Vec<(Buffer<u32>, usize)>,
}

impl<'a> Launcher<'a> {
    pub fn new(device: &OpenCl, task: &'a Task<'a>, room: usize) -> Result<Self> {
        let (plan, queue) = (task.plan, device.queue()?);
        if task.cells().saturating_mul(plan.forest.outputs()) > i32::MAX as usize {
            return Err(Error::Limit(
                "a row has more than 2^31 interactions; explain it without them".into(),
            ));
        }
        let mut launcher = Self {
            task,
            room,
            program: program(device, task)?,
            ranker: Ranker::new(plan.forest.clone()),
            jobs: queue.buffer_from(&plan.jobs)?,
            nodes: queue.buffer_from(plan.forest.nodes())?,
            slot_features: queue.buffer_from(&plan.slot_features)?,
            steps: queue.buffer_from(bytemuck::cast_slice(&plan.steps))?,
            rules: queue.buffer_from(&plan.rules)?,
            means: queue.buffer_from(&plan.means)?,
            background: Vec::new(),
        };
        if let Method::Interventional(background) = task.method {
            launcher.rank_background(&queue, background)?;
        }
        queue.finish()?;
        Ok(launcher)
    }

    fn rank_background(&mut self, queue: &Queue, background: &Matrix<'_>) -> Result<()> {
        let single = self.task.plan.forest.slots().are_single_precision();
        let most_rows = (self.room / (4 * self.ranker.layout.words.max(1) as usize)).max(BAND);
        for part in rows::pieces(background, single, most_rows, self.room) {
            let page = Page::upload(queue, &background.slice(part.clone()), single)?;
            self.background.push((self.ranker.keys(queue, &page, 0..part.len())?, part.len()));
        }
        Ok(())
    }

    /// The bytes of one row's keys, sums and results.
    pub fn row_bytes(&self) -> usize {
        4 * self.ranker.layout.words as usize + 12 * self.task.cells() * self.task.plan.forest.outputs()
    }

    /// Queues all the work on the `rows` rows of `page`, which leaves their sums in `results`, row by row.
    pub fn enqueue(&self, queue: &Queue, page: &Page, rows: usize, results: &Buffer<f32>) -> Result<Scratch> {
        let (task, units) = (self.task, queue.device().capabilities().compute_units);
        let (keys, sums) = (self.ranker.keys(queue, page, 0..rows)?, queue.zeros::<i64>(results.len())?);
        let tasks = |others: usize| task.plan.jobs.len() * (rows * others).div_ceil(THREADS);
        let piece = |others: usize| Piece {
            tasks: tasks(others) as u64,
            jobs: task.plan.jobs.len() as u32,
            rows: rows as u32,
            others: others as u32,
            cells: task.cells() as u32,
            bias: task.bias() as u32,
            layout: self.ranker.layout,
        };
        let stacks = self.levels().saturating_sub(NEAR_LEVELS) * THREADS * FRAME_BYTES;
        let most = match self.room.checked_div(stacks) {
            Some(fitting) => fitting.clamp(1, GROUPS_PER_UNIT[0] * units),
            None => GROUPS_PER_UNIT[1] * units,
        };
        let others = self.background.iter().map(|part| part.1).max().unwrap_or(1);
        let grid = Grid::linear(tasks(others).min(most), THREADS);
        let far = queue.device().buffer::<u8>(stacks * tasks(others).min(most))?;

        let (jobs, nodes, features) = (&self.jobs, &self.nodes, &self.slot_features);
        match task.method {
            Method::Exact => {
                let arguments =
                    (piece(1), jobs, nodes, features, &keys, &sums, &self.steps, &self.rules, &far);
                queue.launch(&mut self.program.kernel("sweep")?, grid, arguments)?;
            }
            Method::Approximate => {
                let arguments = (piece(1), jobs, nodes, features, &keys, &sums, &self.means);
                queue.launch(&mut self.program.kernel("follow_path")?, grid, arguments)?;
            }
            Method::Interventional(background) => {
                let weight = (background.rows() as f32).recip();
                for (others, count) in &self.background {
                    let arguments = (
                        piece(*count),
                        jobs,
                        nodes,
                        features,
                        &keys,
                        &sums,
                        &self.means,
                        others,
                        weight,
                        &far,
                    );
                    queue.launch(&mut self.program.kernel("fork_paths")?, grid, arguments)?;
                }
            }
        }
        let arguments = (&sums, rows as u32, (results.len() / rows) as u32, results);
        queue.launch(
            &mut self.program.kernel("gather_sums")?,
            Grid::covering(results.len(), THREADS),
            arguments,
        )?;
        Ok((keys, sums, far))
    }

    /// The most levels that a thread's stack holds.
    fn levels(&self) -> usize {
        let plan = self.task.plan;
        match self.task.method {
            // The lowest splits have only leaves below them, so nothing is kept of them.
            Method::Exact => plan.depth.saturating_sub(1),
            Method::Approximate => 0,
            Method::Interventional(_) => plan.depth.min(plan.columns.len()),
        }
    }
}

fn program(device: &OpenCl, task: &Task<'_>) -> Result<Program> {
    let defines = [
        ("THREADS", THREADS),
        ("NEAR_LEVELS", NEAR_LEVELS),
        ("PAIRS", task.has_pairs().into()),
        ("DOWN", Move::Down as usize),
        ("ACROSS", Move::Across as usize),
        ("UP", Move::Up as usize),
        ("TWIG", Move::Twig as usize),
        ("ABSENT", Step::ABSENT as usize),
        ("FIRST", Step::FIRST as usize),
        ("SECOND", Step::SECOND as usize),
    ];
    let sources = [PREDICT_KEYS, EXPLAIN_SUMS, EXPLAIN_EXACT, EXPLAIN_APPROXIMATE, EXPLAIN_INTERVENTIONAL];
    device.program(&sources, &defines)
}
