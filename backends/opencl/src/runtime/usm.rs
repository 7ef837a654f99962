//! Intel's unified shared memory (`cl_intel_unified_shared_memory`): buffers that are plain pointers.

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};

use cl3::ext::{
    clDeviceMemAllocINTEL_t, clEnqueueMemFillINTEL_t, clEnqueueMemcpyINTEL_t, clHostMemAllocINTEL_t,
    clMemFreeINTEL_t, clSetKernelArgMemPointerINTEL_t, clSharedMemAllocINTEL_t,
};
use opencl3::error_codes::CL_SUCCESS;
use opencl3::types::{cl_command_queue, cl_context, cl_device_id, cl_event, cl_kernel};

use super::driver::{Handle, Outcome, checked, query, release};
use super::faults::count_objects;
use super::{Description, Memory};

/// The extension's functions for one platform, and the context that they are used in.
#[derive(Clone, Copy)]
pub(super) struct Usm {
    context: cl_context,
    device: cl_device_id,
    on_device: clDeviceMemAllocINTEL_t,
    on_host: clHostMemAllocINTEL_t,
    shared: clSharedMemAllocINTEL_t,
    free: clMemFreeINTEL_t,
    copy: clEnqueueMemcpyINTEL_t,
    fill: clEnqueueMemFillINTEL_t,
    bind: clSetKernelArgMemPointerINTEL_t,
}

// SAFETY: the pointers are handles of thread-safe objects, which outlive every block.
unsafe impl Send for Usm {}
// SAFETY: as above.
unsafe impl Sync for Usm {}

/// The widest OpenCL type, `long16`.
const ALIGNMENT: u32 = 128;

impl Usm {
    /// The functions, if the device has the extension.
    pub fn find(description: &Description, context: &Handle) -> Outcome<Option<Self>> {
        if !description.extensions.contains("cl_intel_unified_shared_memory") {
            return Ok(None);
        }
        let platform = query("clGetDeviceInfo", || description.device.platform())?;
        let address = |name: &CStr| {
            let mut address = null_mut();
            checked("clGetExtensionFunctionAddressForPlatform", |table| {
                address = table.clGetExtensionFunctionAddressForPlatform(platform, name.as_ptr())?;
                Some(CL_SUCCESS)
            })
            .map(|()| address)
        };
        macro_rules! function {
            ($name:literal as $signature:ty) => {
                // SAFETY: the address is null or that of the named function, whose type this is.
                unsafe { std::mem::transmute::<*mut c_void, $signature>(address($name)?) }
            };
        }
        Ok(Some(Self {
            context: context.raw(),
            device: description.device.id(),
            on_device: function!(c"clDeviceMemAllocINTEL" as clDeviceMemAllocINTEL_t),
            on_host: function!(c"clHostMemAllocINTEL" as clHostMemAllocINTEL_t),
            shared: function!(c"clSharedMemAllocINTEL" as clSharedMemAllocINTEL_t),
            free: function!(c"clMemFreeINTEL" as clMemFreeINTEL_t),
            copy: function!(c"clEnqueueMemcpyINTEL" as clEnqueueMemcpyINTEL_t),
            fill: function!(c"clEnqueueMemFillINTEL" as clEnqueueMemFillINTEL_t),
            bind: function!(c"clSetKernelArgMemPointerINTEL" as clSetKernelArgMemPointerINTEL_t),
        }))
    }

    pub fn allocate(&self, memory: Memory, bytes: usize) -> Outcome<*mut c_void> {
        let Self { context, device, .. } = *self;
        let (mut pointer, mut status) = (null_mut(), 0);
        checked("clMemAllocINTEL", |_| {
            let status_out = &raw mut status;
            // SAFETY: the context and the device are live, and no properties are passed.
            pointer = unsafe {
                match memory {
                    Memory::Device => self.on_device?(context, device, null(), bytes, ALIGNMENT, status_out),
                    Memory::Host => self.on_host?(context, null(), bytes, ALIGNMENT, status_out),
                    Memory::Shared => self.shared?(context, device, null(), bytes, ALIGNMENT, status_out),
                }
            };
            Some(status)
        })?;
        count_objects(1);
        Ok(pointer)
    }

    /// It waits for nothing. The call that waits looks at all queues, and crashes PoCL 5 if one is being added to.
    ///
    /// # Safety
    /// `pointer` came from [`allocate`](Self::allocate), and nothing that is queued or to come uses it.
    pub unsafe fn free(&self, pointer: *mut c_void) {
        count_objects(-1);
        // SAFETY: the caller's promise.
        release(|_| Some(unsafe { self.free?(self.context, pointer) }));
    }

    /// # Safety
    /// Both ranges stay valid until the copy is done.
    pub unsafe fn copy(
        &self,
        queue: cl_command_queue,
        (from, to): (*const c_void, *mut c_void),
        bytes: usize,
        event: *mut cl_event,
    ) -> Outcome {
        checked("clEnqueueMemcpyINTEL", |_| {
            // SAFETY: the caller's promise.
            Some(unsafe { self.copy?(queue, 0, to, from, bytes, 0, null(), event) })
        })
    }

    /// # Safety
    /// The range stays valid until it is filled.
    pub unsafe fn fill(
        &self,
        queue: cl_command_queue,
        to: *mut c_void,
        pattern: &[u8],
        bytes: usize,
        event: *mut cl_event,
    ) -> Outcome {
        checked("clEnqueueMemFillINTEL", |_| {
            // SAFETY: the caller's promise; the pattern is copied before the call returns.
            Some(unsafe {
                self.fill?(queue, to, pattern.as_ptr().cast(), pattern.len(), bytes, 0, null(), event)
            })
        })
    }

    /// # Safety
    /// `pointer` is a live allocation, and no other thread uses `kernel`.
    pub unsafe fn bind(&self, kernel: cl_kernel, position: u32, pointer: *const c_void) -> Outcome {
        // SAFETY: the caller's promise.
        checked("clSetKernelArgMemPointerINTEL", |_| Some(unsafe { self.bind?(kernel, position, pointer) }))
    }
}
