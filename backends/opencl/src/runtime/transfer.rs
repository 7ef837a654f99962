//! Moving data between the host and a device, always through pinned memory.

use std::marker::PhantomData;
use std::ops::{Range, RangeBounds};

use bytemuck::Pod;
use clboost_core::{Result, Threads};
use rayon::prelude::*;

use super::driver::{Outcome, alive};
use super::pinned::Pinned;
use super::{Buffer, Marker, OpenCl, Queue};

/// A large transfer goes in chunks of up to this size, so that copying overlaps with sending.
const CHUNK_BYTES: usize = 8 << 20;
/// What one thread copies at a time. Less than two of these is not worth waking threads for.
const PIECE_BYTES: usize = 256 << 10;
/// Memory bandwidth runs out before this many threads do.
const MOST_THREADS: usize = 16;

impl OpenCl {
    /// The threads that copy for this device, and do its other work on the host.
    pub fn host_threads(&self) -> Result<&rayon::ThreadPool> {
        self.check("start threads", alive())?;
        if let Some(threads) = self.context.threads.get() {
            return Ok(threads.pool());
        }
        let threads = Threads::new(Threads::cores().min(MOST_THREADS))?;
        Ok(self.context.threads.get_or_init(|| threads).pool())
    }

    /// Runs `fill` on parts of `values`, each a whole number of `unit`s, telling it where each starts.
    fn in_pieces<T: Send>(
        &self,
        values: &mut [T],
        unit: usize,
        fill: impl Fn(usize, &mut [T]) + Sync,
    ) -> Result<()> {
        let piece = elements::<T>(PIECE_BYTES, unit);
        if values.len() < 2 * piece {
            fill(0, values);
        } else {
            let pieces = values.par_chunks_mut(piece).enumerate();
            self.host_threads()?.install(|| pieces.for_each(|(index, part)| fill(index * piece, part)));
        }
        Ok(())
    }
}

/// The elements in as many whole units as fit in `bytes`, but in at least one.
fn elements<T>(bytes: usize, unit: usize) -> usize {
    let unit = unit.max(1);
    (bytes / size_of::<T>() / unit).max(1) * unit
}

fn chunks<T>(range: Range<usize>, unit: usize) -> impl Iterator<Item = Range<usize>> {
    let chunk = elements::<T>(CHUNK_BYTES, unit);
    range.clone().step_by(chunk).map(move |start| start..range.end.min(start + chunk))
}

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
    pub fn upload<T: Pod + Send>(
        &self,
        buffer: &Buffer<T>,
        range: impl RangeBounds<usize>,
        unit: usize,
        fill: impl Fn(usize, &mut [T]) + Sync,
    ) -> Result<()> {
        const OPERATION: &str = "write to a buffer";
        let range = buffer.locate(&self.device, range)?;
        let Some(block) = &buffer.block else { return Ok(()) };
        for chunk in chunks::<T>(range.clone(), unit) {
            let bytes = chunk.len() * size_of::<T>();
            let pinned = self.device.check(OPERATION, self.pinned(bytes))?;
            // SAFETY: these bytes are ours alone, and any bits are a `T`.
            let values =
                bytemuck::cast_slice_mut(unsafe { std::slice::from_raw_parts_mut(pinned.start, bytes) });
            self.device
                .in_pieces(values, unit, |start, part| fill(chunk.start - range.start + start, part))?;
            // SAFETY: the range was checked, and pinned memory is not reused until its lane is done with it.
            let queued =
                unsafe { block.write(&self.lane, chunk.start * size_of::<T>(), pinned.start, bytes) };
            self.device.check(OPERATION, queued.and_then(|()| self.retire(pinned)))?;
        }
        Ok(())
    }

    /// Queues a read of `range`, without waiting. To wait once for several reads, queue them all first.
    pub fn read_later<T: Pod>(
        &self,
        buffer: &Buffer<T>,
        range: impl RangeBounds<usize>,
    ) -> Result<Pending<T>> {
        let range = buffer.locate(&self.device, range)?;
        let pinned = self.device.check("read a buffer", self.start_read(buffer, range.clone()))?;
        let (arrival, device) = (Some(self.marker()?), self.device.clone());
        Ok(Pending { pinned, bytes: range.len() * size_of::<T>(), arrival, device, element: PhantomData })
    }

    fn start_read<T>(&self, buffer: &Buffer<T>, range: Range<usize>) -> Outcome<Option<Pinned>> {
        let Some(block) = buffer.block.as_ref().filter(|_| !range.is_empty()) else { return Ok(None) };
        let bytes = range.len() * size_of::<T>();
        let pinned = self.pinned(bytes)?;
        // SAFETY: callers check the range, and pinned memory is not reused until its lane is done with it.
        unsafe { block.read(&self.lane, range.start * size_of::<T>(), pinned.start, bytes) }?;
        Ok(Some(pinned))
    }

    /// Waits for all that is queued, and returns the elements in `range`.
    pub fn read_vec<T: Pod + Send + Sync>(
        &self,
        buffer: &Buffer<T>,
        range: impl RangeBounds<usize>,
    ) -> Result<Vec<T>> {
        let range = buffer.locate(&self.device, range)?;
        let mut values = bytemuck::zeroed_vec(range.len());
        self.read(buffer, range.start, &mut values)?;
        Ok(values)
    }

    /// Waits for all that is queued, and fills `values` from `offset` on.
    pub fn read<T: Pod + Send + Sync>(
        &self,
        buffer: &Buffer<T>,
        offset: usize,
        values: &mut [T],
    ) -> Result<()> {
        self.download(buffer, offset..offset.saturating_add(values.len()), 1, |start, chunk| {
            self.device.copy_on_host(chunk, &mut values[start..][..chunk.len()])
        })
    }

    /// Hands `range` to `take` chunk by chunk, in order, while the next one travels. Positions are as in
    /// [`upload`](Self::upload).
    pub fn download<T: Pod>(
        &self,
        buffer: &Buffer<T>,
        range: impl RangeBounds<usize>,
        unit: usize,
        mut take: impl FnMut(usize, &[T]) -> Result<()>,
    ) -> Result<()> {
        let range = buffer.locate(&self.device, range)?;
        let mut earlier: Option<(usize, Pending<T>)> = None;
        for chunk in chunks::<T>(range.clone(), unit) {
            let next = (chunk.start - range.start, self.read_later(buffer, chunk)?);
            if let Some((start, mut pending)) = earlier.replace(next) {
                take(start, pending.wait()?)?;
            }
        }
        match earlier {
            Some((start, mut pending)) => take(start, pending.wait()?),
            None => self.finish(),
        }
    }
}

impl OpenCl {
    fn copy_on_host<T: Copy + Send + Sync>(&self, from: &[T], to: &mut [T]) -> Result<()> {
        self.in_pieces(to, 1, |start, part| part.copy_from_slice(&from[start..][..part.len()]))
    }
}

/// Elements on their way to the host.
pub struct Pending<T> {
    pinned: Option<Pinned>,
    bytes: usize,
    /// `None` once they are here.
    arrival: Option<Marker>,
    device: OpenCl,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> Pending<T> {
    /// Blocks until they have arrived, but not for anything queued after them.
    pub fn wait(&mut self) -> Result<&[T]> {
        self.arrival.as_ref().map_or(Ok(()), Marker::wait)?;
        let Some(pinned) = &mut self.pinned else { return Ok(&[]) };
        if let Some(arrival) = self.arrival.take() {
            pinned.settle(arrival.event);
        }
        // SAFETY: the read has filled these bytes, which are ours alone.
        Ok(bytemuck::cast_slice(unsafe { std::slice::from_raw_parts(pinned.start, self.bytes) }))
    }

    /// Waits, and copies them on several threads to `values`, which is as long.
    pub fn copy_to(mut self, values: &mut [T]) -> Result<()>
    where
        T: Send + Sync,
    {
        self.device.clone().copy_on_host(self.wait()?, values)
    }
}
