//! One untyped allocation, in either of the driver's two kinds, and the commands that act on it.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use opencl3::error_codes::CL_INVALID_MEM_OBJECT;
use opencl3::memory::{CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE};
use opencl3::types::{cl_event, cl_kernel, cl_mem};
use parking_lot::Mutex;

use super::context::Context;
use super::driver::{Failure, Handle, Outcome, alive, call, create};
use super::lane::Lane;
use super::usm::Usm;

/// Where a buffer lives. Kernels and transfers can use all three.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// In the device's memory.
    Device,
    /// In pinned host memory.
    Host,
    /// Wherever the driver sees fit to move it.
    Shared,
}

pub(super) enum Address {
    Object(Handle),
    Pointer(*mut c_void, Usm),
}

pub(super) struct Block {
    /// Never repeats, unlike an address, so a kernel can tell that its argument is unchanged.
    pub serial: u64,
    pub memory: Memory,
    pub bytes: usize,
    pub address: Address,
    users: Mutex<Users>,
}

// SAFETY: the pointer is only handed to the driver, which is thread-safe.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

/// The lanes that may have work queued on a block.
#[derive(Default)]
struct Users {
    /// For its present owner, who orders them.
    present: Vec<Arc<Lane>>,
    /// For the owner before, who dropped it without waiting.
    former: Vec<Arc<Lane>>,
}

impl Block {
    pub fn allocate(context: &Context, memory: Memory, bytes: usize) -> Outcome<Self> {
        let address = if let Some(usm) = context.usm {
            Address::Pointer(usm.allocate(memory, bytes)?, usm)
        } else {
            let flags = CL_MEM_READ_WRITE | if memory == Memory::Host { CL_MEM_ALLOC_HOST_PTR } else { 0 };
            let raw = create!(clCreateBuffer(context.handle.raw(), flags, bytes, null_mut()))?;
            Address::Object(Handle::new(raw, cl3::OpenCl::clReleaseMemObject))
        };
        Ok(Self::at(address, memory, bytes))
    }

    pub fn at(address: Address, memory: Memory, bytes: usize) -> Self {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        Self { serial: SERIALS.fetch_add(1, Relaxed), memory, bytes, address, users: Mutex::default() }
    }

    /// Comes before each command on this block, and puts it after all work of the former owner.
    pub fn enter(&self, lane: &Arc<Lane>) -> Outcome {
        alive()?;
        let mut users = self.users.lock();
        if !users.present.iter().any(|user| Arc::ptr_eq(user, lane)) {
            for former in users.former.iter().filter(|former| !Arc::ptr_eq(former, lane) && former.is_lent())
            {
                lane.wait_for(&former.mark()?)?;
            }
            users.present.push(lane.clone());
        }
        Ok(())
    }

    /// Readies the block for another owner.
    pub fn disown(&mut self) {
        let users = self.users.get_mut();
        if !users.present.is_empty() {
            users.former = std::mem::take(&mut users.present);
        }
    }

    /// Queues a copy of `bytes` from the host to `offset`.
    ///
    /// # Safety
    /// Both ranges are in bounds, and the host's stays valid and unchanged until the copy is done.
    pub unsafe fn write(&self, lane: &Arc<Lane>, offset: usize, from: *const u8, bytes: usize) -> Outcome {
        self.enter(lane)?;
        let (queue, from) = (lane.raw(), from.cast());
        lane.submit("(write)", |event| match &self.address {
            Address::Object(to) => {
                call!(clEnqueueWriteBuffer(queue, to.raw(), 0, offset, bytes, from, 0, null(), event))
            }
            // SAFETY: the caller's promise.
            Address::Pointer(to, usm) => unsafe {
                usm.copy(queue, (from, to.byte_add(offset)), bytes, event)
            },
        })
    }

    /// Queues a copy of `bytes` from `offset` to the host.
    ///
    /// # Safety
    /// Both ranges are in bounds, and the host's stays valid and unused until the copy is done.
    pub unsafe fn read(&self, lane: &Arc<Lane>, offset: usize, to: *mut u8, bytes: usize) -> Outcome {
        self.enter(lane)?;
        let (queue, to) = (lane.raw(), to.cast());
        lane.submit("(read)", |event| match &self.address {
            Address::Object(from) => {
                call!(clEnqueueReadBuffer(queue, from.raw(), 0, offset, bytes, to, 0, null(), event))
            }
            // SAFETY: the caller's promise.
            Address::Pointer(from, usm) => unsafe {
                usm.copy(queue, (from.byte_add(offset), to), bytes, event)
            },
        })
    }

    /// Queues the filling of `bytes` at `offset` with repeats of `pattern`.
    ///
    /// # Safety
    /// The range is in bounds.
    pub unsafe fn fill(&self, lane: &Arc<Lane>, offset: usize, pattern: &[u8], bytes: usize) -> Outcome {
        self.enter(lane)?;
        let (queue, first, period) = (lane.raw(), pattern.as_ptr().cast(), pattern.len());
        lane.submit("(fill)", |event| match &self.address {
            Address::Object(to) => {
                call!(clEnqueueFillBuffer(queue, to.raw(), first, period, offset, bytes, 0, null(), event))
            }
            // SAFETY: the caller's promise.
            Address::Pointer(to, usm) => unsafe {
                usm.fill(queue, to.byte_add(offset), pattern, bytes, event)
            },
        })
    }

    /// Queues a copy of `bytes` from `start` in this block to `offset` in `target`.
    ///
    /// # Safety
    /// Both ranges are in bounds.
    pub unsafe fn copy(
        &self,
        lane: &Arc<Lane>,
        start: usize,
        (target, offset): (&Self, usize),
        bytes: usize,
    ) -> Outcome {
        self.enter(lane)?;
        target.enter(lane)?;
        let queue = lane.raw();
        lane.submit("(copy)", |event: *mut cl_event| match (&self.address, &target.address) {
            (Address::Object(from), Address::Object(to)) => {
                call!(clEnqueueCopyBuffer(
                    queue,
                    from.raw(),
                    to.raw(),
                    start,
                    offset,
                    bytes,
                    0,
                    null(),
                    event
                ))
            }
            // SAFETY: the caller's promise.
            (Address::Pointer(from, usm), Address::Pointer(to, _)) => unsafe {
                usm.copy(queue, (from.byte_add(start), to.byte_add(offset)), bytes, event)
            },
            // Blocks of one context are all of one kind.
            _ => Err(Failure::Refused { function: "clEnqueueCopyBuffer", code: CL_INVALID_MEM_OBJECT }),
        })
    }

    /// Makes this block an argument of `kernel`.
    ///
    /// # Safety
    /// No other thread uses `kernel`.
    pub unsafe fn bind(&self, kernel: cl_kernel, position: u32) -> Outcome {
        match &self.address {
            Address::Object(object) => {
                let raw = object.raw();
                call!(clSetKernelArg(kernel, position, size_of::<cl_mem>(), (&raw const raw).cast()))
            }
            // SAFETY: the caller's promise, and the allocation is this block's.
            Address::Pointer(pointer, usm) => unsafe { usm.bind(kernel, position, *pointer) },
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // The driver keeps a memory object until its commands are done, but not what a pointer points to.
        if let Address::Pointer(pointer, usm) = &self.address {
            let Users { present, former } = self.users.get_mut();
            present.iter().chain(&*former).for_each(|lane| lane.drain());
            // SAFETY: the allocation is this block's, and nothing queued uses it.
            unsafe { usm.free(*pointer) };
        }
    }
}
