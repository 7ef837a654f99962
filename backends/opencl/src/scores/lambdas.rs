//! The meetings of rows in LambdaMART.

use bytemuck::{Pod, Zeroable};
use clboost_core::Result;
use clboost_core::train::RankingMeasure;
use clboost_core::train::scoring::{PAIR_LANES, Scan};

use super::THREADS;
use super::sort::Sorted;
use super::walk::{Line, Pairs};
use crate::runtime::{Buffer, Grid};

/// `Meetings` of `lambdas.cl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Meetings {
    rows: u32,
    measure: u32,
    damped: u32,
    count: u32,
}

impl Meetings {
    pub fn new(line: &Line<'_>, measure: RankingMeasure, damped: bool, count: u32) -> Self {
        Self { rows: line.on.rows, measure: measure as u32, damped: damped.into(), count }
    }

    /// [`Pairing::Top`](clboost_core::train::scoring::Pairing::Top): the sums, and the running magnitudes.
    pub fn top(self, line: &Line<'_>, pairs: &Pairs) -> Result<[Pairs; 2]> {
        let (on, segments, records) = (&line.on, &line.segments.of_rows, &line.records);
        let (sums, magnitudes) = (on.buffer()?, on.buffer()?);
        let lanes = Grid::covering(on.rows as usize * PAIR_LANES, THREADS);
        on.queue.launch(
            &mut on.program.kernel("meet_below")?,
            lanes,
            (self, segments, records, pairs, &sums),
        )?;
        on.launch("meet_above", (self, segments, records, pairs, &sums, &magnitudes))?;
        Ok([sums, line.scan(Scan::Sum, magnitudes)?])
    }

    /// [`Pairing::Drawn`](clboost_core::train::scoring::Pairing::Drawn).
    pub fn drawn(
        self,
        line: &Line<'_>,
        pairs: &Pairs,
        by_label: &Sorted,
        key: u64,
        numbering: &Buffer<[u64; 2]>,
    ) -> Result<Pairs> {
        let (on, segments, records) = (&line.on, &line.segments.of_rows, &line.records);
        let (positions, units, sums) =
            (on.buffer::<u32>()?, on.queue.zeros::<[i64; 2]>(on.rows as usize)?, on.buffer()?);
        on.launch("find_positions", (on.rows, &line.sorted.rows, &positions))?;
        let Sorted { rows, runs, .. } = by_label;
        on.launch(
            "meet_drawn",
            (
                self,
                key,
                numbering,
                numbering.len() as u32,
                segments,
                records,
                pairs,
                rows,
                runs,
                &positions,
                &units,
            ),
        )?;
        on.launch("from_units", (on.rows, &units, &sums))?;
        Ok(sums)
    }
}
