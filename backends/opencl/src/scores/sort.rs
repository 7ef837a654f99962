//! Sorting the rows of each segment.

use std::sync::Arc;

use bytemuck::Pod;
use clboost_core::Result;
use clboost_core::train::scoring::{Lineup, Order};

use super::{DeviceScores, THREADS};
use crate::runtime::{Arguments, Buffer, Grid, Program, Queue};

/// The rows that are first sorted by comparing each with every other.
pub const RUN: usize = 64;

/// The runs that each round merges.
pub const WAYS: usize = 4;

/// The work-groups whose digits are totalled together.
pub const TEAM: usize = 32;

/// Up to here a GPU merges one segment in fewer launches than a radix sort takes, and launches are all the cost.
const MOST_MERGED: usize = 65_536;

/// The segments of some rows.
pub struct Segments {
    /// The start and the end of each row's; empty if there is only one.
    pub of_rows: Buffer<[u32; 2]>,
    /// The rows of the longest.
    pub longest: usize,
}

/// Rows in sorted order.
pub struct Sorted {
    /// The row at each position.
    pub rows: Buffer<u32>,
    /// The first and the last position of each position's run of ties; empty if nobody asked.
    pub runs: Buffer<[u32; 2]>,
    /// Empty unless the order counts them.
    pub passed: Buffer<u32>,
}

/// Launches kernels of the walks' program over all the rows.
pub struct Launcher<'a> {
    pub queue: &'a Queue,
    pub program: &'a Program,
    pub rows: u32,
}

impl<'a> Launcher<'a> {
    pub fn new(scores: &'a DeviceScores, program: &'a Program) -> Self {
        Self { queue: &scores.queue, program, rows: scores.shape.rows as u32 }
    }

    /// Queues a kernel with one thread for each row.
    pub fn launch<K>(&self, name: &'static str, arguments: impl Arguments<K>) -> Result<()> {
        self.queue.launch(
            &mut self.program.kernel(name)?,
            Grid::covering(self.rows as usize, THREADS),
            arguments,
        )
    }

    /// A buffer with an element for each row.
    pub fn buffer<T: Pod>(&self) -> Result<Buffer<T>> {
        self.buffer_if(true)
    }

    /// The same if it is `wanted`, and otherwise an empty one.
    pub fn buffer_if<T: Pod>(&self, wanted: bool) -> Result<Buffer<T>> {
        self.queue.device().buffer(if wanted { self.rows as usize } else { 0 })
    }

    fn merge_runs(&self, segments: &Segments, entries: &mut Buffer<u64>, passed: &Buffer<u32>) -> Result<()> {
        let mut spare = self.buffer_if(segments.longest > RUN)?;
        let shifts = (RUN.ilog2()..).step_by(WAYS.ilog2() as usize);
        for shift in shifts.take_while(|shift| 1 << shift < segments.longest) {
            self.launch("merge_runs", (self.rows, shift, &segments.of_rows, &*entries, &spare, passed))?;
            std::mem::swap(entries, &mut spare);
        }
        Ok(())
    }

    fn sort_by_digits(&self, entries: &mut Buffer<u64>) -> Result<()> {
        const PASSES: usize = 4;
        let span = (self.rows as usize).div_ceil(TEAM * TEAM).next_multiple_of(4 * THREADS).max(1);
        let grid = Grid::linear((self.rows as usize).div_ceil(span), THREADS);
        let pass_totals = grid.groups[0].div_ceil(TEAM) * THREADS;
        let counts = self.queue.device().buffer::<u32>(grid.groups[0] * THREADS)?;
        let (totals, mut spare) = (self.queue.zeros::<u32>(PASSES * pass_totals)?, self.buffer()?);
        let (mut count, mut place) =
            (self.program.kernel("count_digits")?, self.program.kernel("place_digits")?);
        for pass in 0..PASSES {
            // `Radix` of `radix.cl`.
            let radix = [self.rows, span as u32, 32 + 8 * pass as u32, (pass * pass_totals) as u32];
            self.queue.launch(&mut count, grid, (radix, &*entries, &counts, &totals))?;
            self.queue.launch(&mut place, grid, (radix, &*entries, &counts, &totals, &spare))?;
            std::mem::swap(entries, &mut spare);
        }
        Ok(())
    }
}

impl DeviceScores {
    pub(super) fn segments(&mut self, program: &Program, by_query: bool) -> Result<Arc<Segments>> {
        let Some(starts) = self.shape.queries.as_deref().filter(|_| by_query) else {
            return Ok(Arc::new(Segments { of_rows: Buffer::default(), longest: self.shape.rows }));
        };
        if let Some(known) = &self.queries {
            return Ok(known.clone());
        }
        let on = Launcher::new(self, program);
        let (of_rows, count) = (on.buffer()?, starts.len() as u32 - 1);
        on.launch("find_segments", (on.rows, count, &self.queue.buffer_from(starts)?, &of_rows))?;
        let longest = starts.windows(2).map(|ends| (ends[1] - ends[0]) as usize).max().unwrap_or(0);
        Ok(self.queries.insert(Arc::new(Segments { of_rows, longest })).clone())
    }

    /// Where a lineup's predictions start, and its labels.
    pub(super) fn offsets(&self, lineup: &Lineup) -> [u64; 2] {
        [lineup.column * self.shape.rows, self.shape.label_offset(lineup.column)].map(|offset| offset as u64)
    }

    /// The rows in an order that the margins do not change, with their ties.
    pub(super) fn fixed_order(
        &mut self,
        program: &Program,
        order: Order,
        by_query: bool,
    ) -> Result<Arc<Sorted>> {
        if let Some((_, known)) = self.orders.iter().find(|(known, _)| *known == (order, by_query)) {
            return Ok(known.clone());
        }
        let (segments, lineup) =
            (self.segments(program, by_query)?, Lineup { ties: true, ..Lineup::new(order, by_query) });
        let sorted = Arc::new(self.sort(program, &lineup, &segments, &self.margins, None)?);
        self.orders.push(((order, by_query), sorted.clone()));
        Ok(sorted)
    }

    /// Sorts the rows. Given the order that they `start` in, it also counts the rows that pass each.
    pub(super) fn sort(
        &self,
        program: &Program,
        lineup: &Lineup,
        segments: &Segments,
        predictions: &Buffer<f32>,
        start: Option<&Buffer<u32>>,
    ) -> Result<Sorted> {
        let on = Launcher::new(self, program);
        let (rows, of_rows, offsets) = (on.rows, &segments.of_rows, self.offsets(lineup));
        let (keys, passed) = (on.buffer::<u32>()?, on.buffer_if::<u32>(start.is_some())?);
        let is_long = segments.longest > MOST_MERGED || !self.queue.device().capabilities().is_gpu;
        let by_digits = is_long && of_rows.is_empty() && start.is_none();
        let (order, labels, weights, mut entries) =
            (lineup.order as u32, &self.labels, &self.weights, on.buffer()?);
        let whole = by_digits.then_some(&entries);
        on.launch("make_keys", (rows, order, offsets, predictions, labels, weights, start, &keys, whole))?;
        if by_digits {
            on.sort_by_digits(&mut entries)?;
        } else {
            on.launch("sort_runs", (rows, of_rows, &keys, &entries, &passed))?;
            on.merge_runs(segments, &mut entries, &passed)?;
        }
        let sorted =
            Sorted { rows: keys, runs: on.buffer_if(lineup.ties)?, passed: on.buffer_if(start.is_some())? };
        on.launch(
            "read_entries",
            (rows, of_rows, &entries, start, &passed, &sorted.rows, &sorted.runs, &sorted.passed),
        )?;
        Ok(sorted)
    }
}
