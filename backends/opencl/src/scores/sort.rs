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
        let (mut entries, mut spare) = (on.buffer::<u64>()?, on.buffer_if(segments.longest > RUN)?);
        let (order, labels, weights) = (lineup.order as u32, &self.labels, &self.weights);
        on.launch("make_keys", (rows, order, offsets, predictions, labels, weights, start, &keys))?;
        on.launch("sort_runs", (rows, of_rows, &keys, &entries, &passed))?;
        for shift in
            (RUN.ilog2()..).step_by(WAYS.ilog2() as usize).take_while(|shift| 1 << shift < segments.longest)
        {
            on.launch("merge_runs", (rows, shift, of_rows, &entries, &spare, &passed))?;
            std::mem::swap(&mut entries, &mut spare);
        }
        drop(spare);
        let sorted =
            Sorted { rows: keys, runs: on.buffer_if(lineup.ties)?, passed: on.buffer_if(start.is_some())? };
        on.launch(
            "read_entries",
            (rows, of_rows, &entries, start, &passed, &sorted.rows, &sorted.runs, &sorted.passed),
        )?;
        Ok(sorted)
    }
}
