//! Working in an application's own context, on its queue and its memory objects.

use std::sync::Arc;

use bytemuck::Pod;
use clboost_core::{Error, Result};
use opencl3::command_queue::{
    CL_QUEUE_CONTEXT, CL_QUEUE_DEVICE, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROPERTIES,
    get_command_queue_info,
};
use opencl3::device::Device;
use opencl3::memory::{CL_MEM_CONTEXT, CL_MEM_SIZE, get_mem_object_info};
use opencl3::types::{cl_command_queue, cl_context, cl_device_id, cl_mem};
use parking_lot::Mutex;

use super::block::{Address, Block};
use super::context::Context;
use super::driver::{Handle, Outcome, call, query, watch_for_forks};
use super::lane::Lane;
use super::{Buffer, Description, Memory, OpenCl, Queue};

const ID: &str = "interop";

impl Queue {
    /// An application's in-order queue, on a device that works in that queue's context. Both are retained.
    ///
    /// # Safety
    /// `raw` is a valid queue.
    pub unsafe fn borrow(raw: cl_command_queue) -> Result<Self> {
        watch_for_forks();
        let refuse = |cause: &dyn std::fmt::Display| Error::device(ID, "use the application's queue", cause);
        let properties = query("clGetCommandQueueInfo", || {
            get_command_queue_info(raw, CL_QUEUE_PROPERTIES).map(u64::from)
        });
        if properties.map_err(|failure| refuse(&failure))? & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            return Err(refuse(&"it runs commands out of order; hand over an in-order queue"));
        }
        Self::retain(raw)
            .map_err(|failure| refuse(&failure))?
            .ok_or_else(|| refuse(&"its device is below OpenCL 1.2"))
    }

    fn retain(raw: cl_command_queue) -> Outcome<Option<Self>> {
        let pointer =
            |name| query("clGetCommandQueueInfo", || get_command_queue_info(raw, name).map(isize::from));
        let Some(mut description) = Description::of(Device::new(pointer(CL_QUEUE_DEVICE)? as cl_device_id))?
        else {
            return Ok(None);
        };
        description.id = ID.into();
        let context = pointer(CL_QUEUE_CONTEXT)? as cl_context;
        call!(clRetainContext(context))?;
        let context =
            Context::around(Handle::new(context, cl3::OpenCl::clReleaseContext), &description, None);
        call!(clRetainCommandQueue(raw))?;
        let lane = Lane::around(Handle::new(raw, cl3::OpenCl::clReleaseCommandQueue), None);
        lane.set_lent(true);
        let device = OpenCl::around(context, &description);
        Ok(Some(Self { device, lane: Arc::new(lane), staging: Mutex::default() }))
    }
}

impl OpenCl {
    /// All of an application's memory object, as a buffer. It is retained, not copied.
    ///
    /// # Safety
    /// `raw` is a valid buffer object.
    pub unsafe fn borrow_buffer<T: Pod>(&self, raw: cl_mem) -> Result<Buffer<T>> {
        const OPERATION: &str = "use the application's buffer";
        let context =
            query("clGetMemObjectInfo", || get_mem_object_info(raw, CL_MEM_CONTEXT).map(isize::from));
        if self.check(OPERATION, context)? as cl_context != self.context.handle.raw() {
            return Err(Error::device(&self.id, OPERATION, "it belongs to another context than the queue"));
        }
        let bytes = query("clGetMemObjectInfo", || get_mem_object_info(raw, CL_MEM_SIZE).map(usize::from));
        let bytes = self.check(OPERATION, bytes)?;
        self.check(OPERATION, call!(clRetainMemObject(raw)))?;
        let address = Address::Object(Handle::new(raw, cl3::OpenCl::clReleaseMemObject));
        Ok(Buffer::around(Some(Block::at(address, Memory::Device, bytes)), bytes / size_of::<T>()))
    }
}
