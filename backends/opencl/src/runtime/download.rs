//! Moving data from a device, always through pinned memory.

use std::marker::PhantomData;
use std::ops::{Range, RangeBounds};

use bytemuck::Pod;
use clboost_core::Result;

use super::chunks::{chunks, piece_len};
use super::crew::Filling;
use super::driver::Outcome;
use super::pinned::Pinned;
use super::{Buffer, Marker, Queue};

impl Queue {
    /// Queues a read of `range`, without waiting. To wait once for several reads, queue them all first.
    pub fn read_later<T: Pod>(
        &self,
        buffer: &Buffer<T>,
        range: impl RangeBounds<usize>,
    ) -> Result<Pending<T>> {
        let range = buffer.locate(&self.device, range)?;
        let pinned = self.device.check("read a buffer", self.start_read(buffer, range.clone()))?;
        let arrival = Some(self.marker()?);
        Ok(Pending { pinned, bytes: range.len() * size_of::<T>(), arrival, element: PhantomData })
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
            copy_on_host(chunk, &mut values[start..][..chunk.len()]);
            Ok(())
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

fn copy_on_host<T: Pod + Sync>(from: &[T], to: &mut [T]) {
    assert_eq!(from.len(), to.len());
    let copy = |start, part: &mut [T]| part.copy_from_slice(&from[start..][..part.len()]);
    // SAFETY: it is completed at once.
    unsafe { Filling::start(to, 0, piece_len::<T>(1), &copy) }.complete();
}

/// Elements on their way to the host.
pub struct Pending<T> {
    pinned: Option<Pinned>,
    bytes: usize,
    /// `None` once they are here.
    arrival: Option<Marker>,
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
        self.wait().map(|arrived| copy_on_host(arrived, values))
    }
}
