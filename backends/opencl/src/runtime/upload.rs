//! Moving data to a device, always through pinned memory.

use std::collections::VecDeque;
use std::ops::RangeBounds;

use bytemuck::Pod;
use clboost_core::Result;

use super::chunks::{chunks, piece_len};
use super::crew::Filling;
use super::{Buffer, Queue, copy_for_device};

const OPERATION: &str = "write to a buffer";
/// Chunks that helpers may go on to while the oldest is finished and sent.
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
            copy_for_device(&values[start..][..part.len()], part);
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
        let (mut chunks, mut staged) = (chunks::<T>(range, unit), VecDeque::new());
        loop {
            for chunk in chunks.by_ref().take(1 + CHUNKS_AHEAD - staged.len()) {
                let (offset, bytes) = (chunk.start * size_of::<T>(), chunk.len() * size_of::<T>());
                let pinned = self.device.check(OPERATION, self.pinned(bytes))?;
                // SAFETY: the bytes are ours alone, and `staged` drops the filling before their lease.
                let filling = unsafe {
                    let memory =
                        bytemuck::cast_slice_mut(std::slice::from_raw_parts_mut(pinned.start, bytes));
                    Filling::start(memory, chunk.start - first, piece, &fill)
                };
                staged.push_back((filling, pinned, offset, bytes));
            }
            let Some((filling, pinned, offset, bytes)) = staged.pop_front() else { return Ok(()) };

            filling.complete();

            // SAFETY: the range was checked, and pinned memory is not reused until its lane is done with it.
            let queued = unsafe { block.write(&self.lane, offset, pinned.start, bytes) };

            self.device.check(OPERATION, queued.and_then(|()| self.retire(pinned)))?;
        }
    }
}
