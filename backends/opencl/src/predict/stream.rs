//! Sending pieces of a job through a device so that uploads, kernels and downloads overlap.

use std::collections::VecDeque;

use clboost_core::Result;

use crate::OpenCl;
use crate::runtime::{Buffer, Pending, Queue};

/// The pieces under way at once: one going up, one being worked on, and one coming down.
pub(crate) const PIECES_AT_ONCE: usize = 3;

/// A piece under way, on a queue of its own.
struct Piece<'a, Held> {
    queue: Queue,
    arriving: Pending<f32>,
    /// Its part of the slice, and where that starts.
    out: (usize, &'a mut [f32]),
    /// Buffers that another queue would have to wait for, if they went back to the pool now.
    _held: (Buffer<f32>, Held),
}

/// Makes a part of the slice, which starts at the given index, from what a piece downloads.
type Landing<'a> = &'a dyn Fn(Pending<f32>, usize, &mut [f32]) -> Result<()>;

/// Fills a slice from its start, a piece at a time. `Held` is the buffers that a piece works with.
pub(crate) struct Stream<'a, Held> {
    device: &'a OpenCl,
    landing: Landing<'a>,
    claimed: usize,
    unclaimed: &'a mut [f32],
    pieces: VecDeque<Piece<'a, Held>>,
}

impl<'a, Held> Stream<'a, Held> {
    pub fn new(device: &'a OpenCl, out: &'a mut [f32]) -> Self {
        Self::landing(device, out, &|arriving, _, out| arriving.copy_to(out))
    }

    /// A stream whose downloads are not copied as they are.
    pub fn landing(device: &'a OpenCl, out: &'a mut [f32], landing: Landing<'a>) -> Self {
        Self { device, landing, claimed: 0, unclaimed: out, pieces: VecDeque::new() }
    }

    /// Has `work` queue the filling of a buffer with the next `len` values.
    pub fn push(
        &mut self,
        len: usize,
        work: impl FnOnce(&Queue, &Buffer<f32>) -> Result<Held>,
    ) -> Result<()> {
        self.push_to(len, len, work)
    }

    /// Has `work` queue the filling of a buffer with `downloaded` values, which make the next `len`.
    pub fn push_to(
        &mut self,
        downloaded: usize,
        len: usize,
        work: impl FnOnce(&Queue, &Buffer<f32>) -> Result<Held>,
    ) -> Result<()> {
        let oldest = if self.pieces.len() == PIECES_AT_ONCE { self.pieces.pop_front() } else { None };
        let queue = oldest.map_or_else(|| self.device.queue(), |piece| piece.land(self.landing))?;
        let results = self.device.buffer(downloaded)?;
        let held = work(&queue, &results)?;
        let arriving = queue.read_later(&results, ..)?;
        let out;
        (out, self.unclaimed) = std::mem::take(&mut self.unclaimed).split_at_mut(len);
        self.pieces.push_back(Piece { queue, arriving, out: (self.claimed, out), _held: (results, held) });
        self.claimed += len;
        Ok(())
    }

    /// Waits for all pieces.
    pub fn finish(self) -> Result<()> {
        self.pieces.into_iter().try_for_each(|piece| piece.land(self.landing).map(drop))
    }
}

impl<Held> Piece<'_, Held> {
    fn land(self, landing: Landing<'_>) -> Result<Queue> {
        landing(self.arriving, self.out.0, self.out.1)?;
        Ok(self.queue)
    }
}
