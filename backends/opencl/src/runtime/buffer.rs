//! Typed, pooled memory.

use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::ops::{Range, RangeBounds};
use std::sync::Arc;

use bytemuck::Pod;
use clboost_core::{Error, Result, range_within};

use super::account::Charge;
use super::block::Block;
use super::context::Context;
use super::driver::{Outcome, alive};
use super::{Memory, MemoryUse, OpenCl};

/// Idle blocks may take the device this far past the most that buffers have ever needed.
const IDLE_BEYOND_PEAK: usize = 64 << 20;

/// An array that kernels can use. It may be dropped while work on it is still queued.
///
/// Commands on one buffer from two queues need a [`Marker`](super::Marker) between them, or
/// [`Queue::finish`](super::Queue::finish), unless both only read.
pub struct Buffer<T> {
    /// `None` for no elements, which a kernel sees as a null pointer.
    pub(super) block: Option<Block>,
    len: usize,
    /// The pool that the block goes back to.
    home: Option<Arc<Context>>,
    _charge: Option<Charge>,
    element: PhantomData<fn() -> T>,
}

impl OpenCl {
    /// `len` elements in the device's memory, with any contents.
    pub fn buffer<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        self.buffer_in(Memory::Device, len)
    }

    /// `len` elements, with any contents.
    pub fn buffer_in<T: Pod>(&self, memory: Memory, len: usize) -> Result<Buffer<T>> {
        let bytes = len.saturating_mul(size_of::<T>());
        if bytes == 0 {
            return Ok(Buffer::around(None, len));
        }
        self.check("allocate", alive())?;
        let refuse =
            |limit| Error::Limit(format!("device {}: cannot allocate {bytes} bytes: {limit}", self.id));
        let largest = self.capabilities().max_allocation;
        if bytes > largest {
            return Err(refuse(format!("its largest buffer is {largest} bytes")));
        }
        let charge = self.account.charge(if memory == Memory::Host { 0 } else { bytes });
        let charge = charge
            .ok_or_else(|| refuse(format!("{} are left of `device_memory`", self.account.headroom())))?;
        let block = self.check(format_args!("allocate {bytes} bytes"), self.block(memory, bytes))?;
        let home = Some(self.context.clone());
        Ok(Buffer { block: Some(block), len, home, _charge: Some(charge), element: PhantomData })
    }

    fn block(&self, memory: Memory, bytes: usize) -> Outcome<Block> {
        // Off the GPU, allocation is cheap, and exact sizes let a simulator see every stray access.
        let slack = if self.capabilities().is_gpu { bytes / 4 + 4096 } else { 0 };
        let pool = &self.context.blocks;
        let suits = |size, block: &Block| block.memory == memory && (bytes..=bytes + slack).contains(&size);
        if let Some(block) = pool.take(suits) {
            return Ok(block);
        }
        // Some drivers allocate at first use, when it is too late to make room.
        let MemoryUse { live, peak } = self.context.account.usage();
        pool.shrink_to(self.available_memory().min(peak - live + IDLE_BEYOND_PEAK));
        Block::allocate(&self.context, memory, bytes).inspect_err(|_| pool.shrink_to(0))
    }
}

impl<T> Buffer<T> {
    /// A buffer that no pool or account knows of.
    pub(super) fn around(block: Option<Block>, len: usize) -> Self {
        Self { block, len, home: None, _charge: None, element: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The positions in `range`, if the buffer has them all.
    pub(super) fn locate(&self, device: &OpenCl, range: impl RangeBounds<usize>) -> Result<Range<usize>> {
        range_within(range, self.len).map_err(|asked| {
            Error::device(
                &device.id,
                format!("reach elements {asked:?}"),
                format!("the buffer has {}", self.len),
            )
        })
    }
}

/// No elements.
impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self::around(None, 0)
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        if let (Some(mut block), Some(home)) = (self.block.take(), &self.home) {
            block.disown();
            home.blocks.put(block.bytes, block);
        }
    }
}

impl<T> Debug for Buffer<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Buffer<{}>({})", std::any::type_name::<T>(), self.len)
    }
}
