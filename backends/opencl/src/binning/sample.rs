//! Gathering the columns' samples, and handing them to the host in order.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use clboost_core::Result;
use clboost_core::backend::{RawRows, SamplePart, TakeSample};
use clboost_core::data::offsets_of;
use clboost_core::data::sketch::Draw;
use rayon::prelude::*;

use super::cells::{Piece, kept};
use super::sort::Lists;
use super::{Job, by_rows};
use crate::runtime::Buffer;

/// The host works on about this many keys while the next as many travel.
const KEYS_PER_READ: usize = 2 << 20;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Drawn {
    row: u32,
    ticket: u32,
    weight: f32,
}

/// The places in the draw of those among `rows`.
fn drawn_among(draw: &Draw<'_>, rows: &Range<usize>) -> Range<usize> {
    let place = |row: usize| draw.rows.partition_point(|&drawn| drawn < row);
    place(rows.start)..place(rows.end)
}

impl Job {
    pub(super) fn sample(&self, rows: RawRows<'_>, draw: &Draw<'_>, take: &TakeSample<'_>) -> Result<()> {
        let bars = self.queue.buffer_from(draw.bars)?;
        if let Some(pieces) = kept(rows) {
            let with_draw = |piece| {
                let rows: &Range<usize> = &(piece as &Piece).rows;
                Ok((piece, self.upload_draw(draw, drawn_among(draw, rows), |at| draw.rows[at] - rows.start)?))
            };
            let pieces = pieces.iter().map(with_draw).collect::<Result<Vec<_>>>()?;
            let starts = self.measure(&pieces, &bars)?;
            if starts[bars.len()] * size_of::<u32>() <= self.room_for(5) {
                return self.hand_over(&self.gather(&pieces, &bars, starts, draw)?, true, take);
            }
        }

        // Only the drawn rows travel, a piece at a time.
        let parts = self.cut(rows.matrix);
        for drawn in parts.iter().map(|part| drawn_among(draw, part)).filter(|drawn| !drawn.is_empty()) {
            let piece = self.upload(&rows.matrix.select_rows(&draw.rows[drawn.clone()]), 0..drawn.len())?;
            let pieces = [(&piece, self.upload_draw(draw, drawn.clone(), |at| at - drawn.start)?)];
            let lists = self.gather(&pieces, &bars, self.measure(&pieces, &bars)?, draw)?;
            self.hand_over(&lists, parts.len() == 1, take)?;
        }
        Ok(())
    }

    fn upload_draw(
        &self,
        draw: &Draw<'_>,
        places: Range<usize>,
        row: impl Fn(usize) -> usize + Sync,
    ) -> Result<Buffer<Drawn>> {
        let buffer = self.device().buffer(places.len())?;
        self.queue.upload(&buffer, .., 1, |start, part| {
            for (drawn, at) in part.iter_mut().zip(places.start + start..) {
                let weight = draw.weights.as_ref().map_or(1.0, |weights| weights[at]);
                *drawn = Drawn { row: row(at) as u32, ticket: draw.tickets[at], weight };
            }
        })?;
        Ok(buffer)
    }

    /// Runs `gather_sample` on each piece, into `lists` if given, and returns the samples' lengths.
    fn visit_drawn(
        &self,
        pieces: &[(&Piece, Buffer<Drawn>)],
        bars: &Buffer<u32>,
        lists: Option<&Lists>,
    ) -> Result<Buffer<u32>> {
        let (lengths, mut kernel) = (self.queue.zeros(bars.len())?, self.kernel("gather_sample")?);
        let starts = lists.iter().flat_map(|lists| &lists.starts).map(|&start| start as u64);
        let starts = self.queue.buffer_from(&starts.collect::<Vec<_>>())?;
        let (keys, weights) = lists.map(|lists| (&lists.keys, &lists.weights)).unzip();
        for (piece, draw) in pieces {
            let ((shape, values, offsets, indices), drawn) = (piece.cells(), draw.len() as u32);
            let arguments =
                (shape, values, offsets, indices, draw, drawn, bars, &lengths, &starts, keys, weights);
            self.queue.launch(&mut kernel, by_rows(draw.len()), arguments)?;
        }
        Ok(lengths)
    }

    /// Where each column's sample starts, and then the total.
    fn measure(&self, pieces: &[(&Piece, Buffer<Drawn>)], bars: &Buffer<u32>) -> Result<Vec<usize>> {
        let lengths = self.queue.read_vec(&self.visit_drawn(pieces, bars, None)?, ..)?;
        Ok(offsets_of(lengths.into_iter().map(|length| length as usize)))
    }

    fn gather(
        &self,
        pieces: &[(&Piece, Buffer<Drawn>)],
        bars: &Buffer<u32>,
        starts: Vec<usize>,
        draw: &Draw<'_>,
    ) -> Result<Lists> {
        let lists = Lists::new(self.device(), starts, draw.weights.is_some())?;
        self.visit_drawn(pieces, bars, Some(&lists))?;
        self.sort(lists)
    }

    fn hand_over(&self, lists: &Lists, is_all: bool, take: &TakeSample<'_>) -> Result<()> {
        let (starts, columns) = (&lists.starts, lists.starts.len() - 1);
        let read_from = |first: usize| -> Result<_> {
            let end = starts.partition_point(|&start| start < starts[first] + KEYS_PER_READ).min(columns);
            let span = starts[first]..starts[end];
            let weights =
                (!lists.weights.is_empty()).then(|| self.queue.read_later(&lists.weights, span.clone()));
            Ok((first..end, self.queue.read_later(&lists.keys, span)?, weights.transpose()?))
        };
        let mut next = Some(read_from(0)?);
        while let Some((block, mut keys, mut weights)) = next {
            next = (block.end < columns).then(|| read_from(block.end)).transpose()?;
            let (keys, weights) = (keys.wait()?, weights.as_mut().map(|weights| weights.wait()).transpose()?);
            let first = starts[block.start];
            self.device().host_threads()?.install(|| {
                block.into_par_iter().for_each(|column| {
                    let span = starts[column] - first..starts[column + 1] - first;
                    let weights = weights.map_or(&[][..], |weights| &weights[span.clone()]);
                    take(SamplePart { column, keys: &keys[span], weights, is_all });
                });
            });
        }
        Ok(())
    }
}
