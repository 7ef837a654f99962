//! Ordering work on a device.

use std::fmt::{self, Debug};
use std::ops::RangeBounds;
use std::sync::Arc;

use bytemuck::Pod;
use clboost_core::Result;
use parking_lot::Mutex;

use super::driver::alive;
use super::lane::Lane;
use super::pinned::Staging;
use super::{Buffer, Marker, OpenCl};

/// Runs commands in the order given. Each job takes its own; dropping it waits for them.
pub struct Queue {
    pub(super) device: OpenCl,
    pub(super) lane: Arc<Lane>,
    pub(super) staging: Mutex<Staging>,
}

impl OpenCl {
    /// A queue that nobody else has. They are reused, so this is cheap.
    pub fn queue(&self) -> Result<Queue> {
        let lane = alive().and_then(|()| {
            let idle = self.context.idle_lanes.lock().pop();
            idle.map_or_else(|| Lane::create(&self.context).map(Arc::new), Ok)
        });
        let lane = self.check("make a queue", lane)?;
        lane.set_lent(true);
        Ok(Queue { device: self.clone(), lane, staging: Mutex::default() })
    }
}

impl Queue {
    /// The device that it belongs to.
    pub fn device(&self) -> &OpenCl {
        &self.device
    }

    /// Sets each element in `range` to `value`, whose size is a power of two up to 128 bytes.
    pub fn fill<T: Pod>(&self, buffer: &Buffer<T>, range: impl RangeBounds<usize>, value: T) -> Result<()> {
        const { assert!(size_of::<T>().is_power_of_two() && size_of::<T>() <= 128) };
        self.repeat(buffer, range, bytemuck::bytes_of(&value))
    }

    /// Sets all bits in `range` to zero.
    pub fn zero<T: Pod>(&self, buffer: &Buffer<T>, range: impl RangeBounds<usize>) -> Result<()> {
        self.repeat(buffer, range, if size_of::<T>().is_multiple_of(4) { &[0; 4] } else { &[0] })
    }

    /// A new buffer of zeros.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let buffer = self.device.buffer(len)?;
        self.zero(&buffer, ..)?;
        Ok(buffer)
    }

    fn repeat<T>(&self, buffer: &Buffer<T>, range: impl RangeBounds<usize>, pattern: &[u8]) -> Result<()> {
        let (range, size) = (buffer.locate(&self.device, range)?, size_of::<T>());
        let Some(block) = buffer.block.as_ref().filter(|_| !range.is_empty()) else { return Ok(()) };
        // SAFETY: the range was checked.
        let queued = unsafe { block.fill(&self.lane, range.start * size, pattern, range.len() * size) };
        self.device.check("fill a buffer", queued)
    }

    /// Copies `range` of `from` to `offset` in `to`. The two places must not overlap.
    pub fn copy<T: Pod>(
        &self,
        from: &Buffer<T>,
        range: impl RangeBounds<usize>,
        to: &Buffer<T>,
        offset: usize,
    ) -> Result<()> {
        let (range, size) = (from.locate(&self.device, range)?, size_of::<T>());
        to.locate(&self.device, offset..offset.saturating_add(range.len()))?;
        let (Some(from), Some(to), false) = (&from.block, &to.block, range.is_empty()) else { return Ok(()) };
        // SAFETY: both ranges were checked.
        let queued =
            unsafe { from.copy(&self.lane, range.start * size, (to, offset * size), range.len() * size) };
        self.device.check("copy a buffer", queued)
    }

    /// The point after all that has been queued, for the host or another queue to wait for.
    pub fn marker(&self) -> Result<Marker> {
        let event = self.device.check("mark a queue", self.lane.mark())?;
        Ok(Marker { event, device: self.device.id.clone() })
    }

    /// Holds back later commands until `marker`, of a queue on the same device, is passed. It does not block.
    pub fn wait_for(&self, marker: &Marker) -> Result<()> {
        self.device.check("order two queues", self.lane.wait_for(&marker.event))
    }

    /// Starts what has been queued, which a driver may otherwise put off until something waits for it.
    pub fn flush(&self) -> Result<()> {
        self.device.check("start its work", self.lane.flush())
    }

    /// Blocks until all that has been queued is done.
    pub fn finish(&self) -> Result<()> {
        self.device.check("finish its work", self.lane.finish())
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if alive().is_err() {
            return;
        }
        self.lane.drain();
        self.lane.set_lent(false);
        *self.staging.get_mut() = Staging::default();
        self.device.context.idle_lanes.lock().push(self.lane.clone());
    }
}

impl Debug for Queue {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Queue({})", self.device.id)
    }
}
