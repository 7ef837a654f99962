//! Pinned host memory, which a device reads and writes by itself, several times faster than pageable memory.

use std::collections::VecDeque;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use opencl3::memory::{CL_MAP_READ, CL_MAP_WRITE};
use parking_lot::Mutex;

use super::block::{Address, Block};
use super::context::Context;
use super::driver::{Outcome, alive, create, release};
use super::lane::{Event, Lane};
use super::{Memory, Queue};

/// Small transfers share regions of this size, one after another.
const SHARED_BYTES: usize = 1 << 20;
/// Regions that a queue may have under way before it waits for the oldest.
const MOST_IN_FLIGHT: usize = 2;
/// A cache line, which is also more than any element needs.
const ALIGNMENT: usize = 64;

/// A host block that stays mapped. It is only ever the host side of transfers.
pub(super) struct Region {
    start: *mut u8,
    block: Block,
    /// The lane that mapped it, for unmapping.
    lane: Arc<Lane>,
}

// SAFETY: a region is plain memory, and each part is handed out once for each lease.
unsafe impl Send for Region {}
// SAFETY: as above.
unsafe impl Sync for Region {}

impl Region {
    fn allocate(context: &Context, lane: &Arc<Lane>, bytes: usize) -> Outcome<Self> {
        let block = Block::allocate(context, Memory::Host, bytes)?;
        let start = match &block.address {
            Address::Pointer(start, _) => *start,
            Address::Object(object) => {
                let (queue, object, access) = (lane.raw(), object.raw(), CL_MAP_READ | CL_MAP_WRITE);
                create!(clEnqueueMapBuffer(queue, object, 1, access, 0, bytes, 0, null(), null_mut()))?
            }
        };
        Ok(Self { start: start.cast(), block, lane: lane.clone() })
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        if let Address::Object(object) = &self.block.address {
            let (queue, start) = (self.lane.raw(), self.start.cast());
            release(|table| {
                table.clEnqueueUnmapMemObject(queue, object.raw(), start, 0, null(), null_mut())?;
                table.clFlush(queue)
            });
        }
    }
}

/// A region in use by one lane. It goes back to the pool once that lane is done with it.
struct Lease {
    region: Option<Region>,
    lane: Arc<Lane>,
    /// Follows its last transfer.
    done: Mutex<Option<Event>>,
    home: Arc<Context>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        if self.lane.is_lent() && self.done.get_mut().take().is_none_or(|done| done.wait().is_err()) {
            self.lane.drain();
        }
        if let Some(region) = self.region.take() {
            self.home.pinned.put(region.block.bytes, region);
        }
    }
}

/// Pinned bytes for one transfer, which nothing else uses.
pub(super) struct Pinned {
    lease: Arc<Lease>,
    pub start: *mut u8,
    bytes: usize,
}

// SAFETY: it is the only way to these bytes, which the lease keeps alive.
unsafe impl Send for Pinned {}
// SAFETY: as above.
unsafe impl Sync for Pinned {}

/// The pinned memory that a queue holds.
#[derive(Default)]
pub(super) struct Staging {
    /// What is left of the region that small transfers share.
    rest: Option<Pinned>,
    in_flight: VecDeque<Arc<Lease>>,
}

impl Queue {
    /// Memory for a transfer on this queue. After a write, it goes to [`retire`](Self::retire).
    pub(super) fn pinned(&self, bytes: usize) -> Outcome<Pinned> {
        alive()?;
        if bytes > SHARED_BYTES / 2 {
            return self.lease(bytes.next_power_of_two());
        }
        let bytes = bytes.next_multiple_of(ALIGNMENT);
        let rest = self.staging.lock().rest.take();
        let mut rest = match rest {
            Some(rest) if rest.bytes >= bytes => rest,
            used_up => {
                used_up.map_or(Ok(()), |used_up| self.retire(used_up))?;
                self.lease(SHARED_BYTES)?
            }
        };
        let part = Pinned { lease: rest.lease.clone(), start: rest.start, bytes };
        (rest.start, rest.bytes) = (rest.start.wrapping_add(bytes), rest.bytes - bytes);
        self.staging.lock().rest = Some(rest);
        Ok(part)
    }

    fn lease(&self, bytes: usize) -> Outcome<Pinned> {
        let home = self.device.context.clone();
        let idle = home.pinned.take(|size, _| (bytes..=bytes.saturating_mul(8)).contains(&size));
        let region = idle.map_or_else(|| Region::allocate(&home, &self.lane, bytes), Ok)?;
        let (start, bytes) = (region.start, region.block.bytes);
        let lease = Lease { region: Some(region), lane: self.lane.clone(), done: Mutex::new(None), home };
        Ok(Pinned { lease: Arc::new(lease), start, bytes })
    }

    /// Keeps memory until all that is queued so far is done, without waiting for that.
    pub(super) fn retire(&self, pinned: Pinned) -> Outcome {
        let mut staging = self.staging.lock();
        if staging.rest.as_ref().is_some_and(|rest| Arc::ptr_eq(&rest.lease, &pinned.lease)) {
            return Ok(());
        }
        let mut done = pinned.lease.done.lock();
        // If marking fails, an earlier mark must not stand for this transfer.
        *done = None;
        *done = Some(self.lane.mark()?);
        drop(done);
        staging.in_flight.push_back(pinned.lease);
        if staging.in_flight.len() > MOST_IN_FLIGHT {
            staging.in_flight.pop_front();
        }
        Ok(())
    }
}

impl Pinned {
    /// Says that this memory's transfer is done, so that giving it up waits for nothing later.
    pub fn settle(&mut self, done: Event) {
        if let Some(lease) = Arc::get_mut(&mut self.lease) {
            *lease.done.get_mut() = Some(done);
        }
    }
}
