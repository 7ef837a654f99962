//! Moving data to a device, always through pinned memory.

use std::collections::VecDeque;
use std::ops::{Range, RangeBounds};
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};

use bytemuck::Pod;
use clboost_core::Result;
use parking_lot::RwLock;

use super::block::Block;
use super::chunks::{chunks, is_worth_threads, piece_len};
use super::pinned::Pinned;
use super::{Buffer, Queue};

const OPERATION: &str = "write to a buffer";
/// Chunks that threads may go on to while the oldest is finished and sent. With none, the threads would fall
/// asleep after each chunk, and take longer to wake than a chunk takes to fill.
const CHUNKS_AHEAD: usize = 2;

impl Queue {
    /// A new buffer that holds `values`.
    pub fn buffer_from<T: Pod + Send + Sync>(&self, values: &[T]) -> Result<Buffer<T>> {
        let buffer = self.device.buffer(values.len())?;
        self.write(&buffer, 0, values)?;
        Ok(buffer)
    }

    /// Queues a write of `values` at `offset`. It returns once they are copied, not once they have arrived.
    pub fn write<T: Pod + Send + Sync>(&self, buffer: &Buffer<T>, offset: usize, values: &[T]) -> Result<()> {
        self.upload(buffer, offset..offset.saturating_add(values.len()), 1, |start, part| {
            part.copy_from_slice(&values[start..][..part.len()]);
        })
    }

    /// Queues a write to `range` of what `fill` produces, on several threads, while earlier parts travel.
    ///
    /// `fill` is given a position, counted from the start of `range`, and must set the whole slice that
    /// belongs there. Each position is a multiple of `unit`, such as the length of a row.
    pub fn upload<T: Pod>(
        &self,
        buffer: &Buffer<T>,
        range: impl RangeBounds<usize>,
        unit: usize,
        fill: impl Fn(usize, &mut [T]) + Sync,
    ) -> Result<()> {
        let range = buffer.locate(&self.device, range)?;
        let Some(block) = buffer.block.as_ref().filter(|_| !range.is_empty()) else { return Ok(()) };
        let (first, piece) = (range.start, piece_len::<T>(unit));
        let fill = |position: usize, part: &mut [T]| fill(position - first, part);
        if !is_worth_threads::<T>(range.len()) {
            let (filling, pinned) = self.stage::<T>(range.clone(), range.len())?;
            filling.complete(&fill);
            return self.send(&filling, pinned, block);
        }
        let threads = self.device.host_threads()?;
        let helpers = (threads.current_num_threads() - 1).min(range.len() / piece / 2);
        // Outside the scope, so that an early return cannot give up memory that a helper is filling.
        let mut staged = VecDeque::new();
        threads.in_place_scope(|scope| {
            let (mut chunks, fill) = (chunks::<T>(range, unit), &fill);
            loop {
                for chunk in chunks.by_ref().take(1 + CHUNKS_AHEAD - staged.len()) {
                    let (filling, pinned) = self.stage::<T>(chunk, piece)?;
                    let filling = Arc::new(filling);
                    staged.push_back((filling.clone(), pinned));
                    for filling in std::iter::repeat_n(filling, helpers) {
                        scope.spawn(move |_| filling.help(fill));
                    }
                }
                let Some((oldest, _)) = staged.front() else { return Ok(()) };
                oldest.complete(fill);
                staged.pop_front().map_or(Ok(()), |(filling, pinned)| self.send(&filling, pinned, block))?;
            }
        })
    }

    fn stage<T>(&self, chunk: Range<usize>, piece: usize) -> Result<(Filling<T>, Pinned)> {
        let pinned = self.device.check(OPERATION, self.pinned(chunk.len() * size_of::<T>()))?;
        let (start, claimed) = (AtomicPtr::new(pinned.start.cast()), AtomicUsize::new(0));
        Ok((Filling { start, chunk, piece, claimed, at_work: RwLock::new(()) }, pinned))
    }

    fn send<T: Pod>(&self, filling: &Filling<T>, pinned: Pinned, block: &Block) -> Result<()> {
        let (offset, bytes) = (filling.chunk.start * size_of::<T>(), filling.chunk.len() * size_of::<T>());
        // SAFETY: the range was checked, and pinned memory is not reused until its lane is done with it.
        let queued = unsafe { block.write(&self.lane, offset, pinned.start, bytes) };
        self.device.check(OPERATION, queued.and_then(|()| self.retire(pinned)))
    }
}

/// A chunk in pinned memory, whose pieces go to whichever thread is free.
struct Filling<T> {
    start: AtomicPtr<T>,
    /// Its place in the buffer.
    chunk: Range<usize>,
    piece: usize,
    claimed: AtomicUsize,
    /// Held for reading by each thread that may be filling a piece.
    at_work: RwLock<()>,
}

impl<T: Pod> Filling<T> {
    /// Fills pieces until all are claimed.
    fn help(&self, fill: &impl Fn(usize, &mut [T])) {
        let _at_work = self.at_work.read_recursive();
        let claims = std::iter::repeat_with(|| self.claimed.fetch_add(self.piece, Relaxed));
        for offset in claims.take_while(|&offset| offset < self.chunk.len()) {
            let (start, len) =
                (self.start.load(Relaxed).wrapping_add(offset), self.piece.min(self.chunk.len() - offset));
            // SAFETY: only this thread claimed the piece, and the memory is kept until the chunk is complete.
            let bytes = unsafe { std::slice::from_raw_parts_mut(start.cast::<u8>(), len * size_of::<T>()) };
            fill(self.chunk.start + offset, bytemuck::cast_slice_mut(bytes));
        }
    }

    /// Returns once every piece is filled. It waits for no helper that has yet to start.
    fn complete(&self, fill: &impl Fn(usize, &mut [T])) {
        self.help(fill);
        drop(self.at_work.write());
    }
}
