//! The driver's command queues and events, under [`Queue`](super::Queue).

use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clboost_core::Result;
use opencl3::command_queue::CL_QUEUE_PROFILING_ENABLE;
use opencl3::types::{cl_command_queue, cl_event};

use super::context::Context;
use super::driver::{Handle, Outcome, call, create};
use super::profile::Profile;

/// An in-order command queue, lent to one job at a time.
pub(super) struct Lane {
    handle: Handle,
    /// A lane that is not lent has no work.
    lent: AtomicBool,
    profile: Option<Arc<Profile>>,
}

/// The end of some queued work.
#[derive(Debug)]
pub(super) struct Event(pub Handle);

/// A point in a queue, which is passed when all that was queued before it is done.
#[derive(Debug)]
pub struct Marker {
    pub(super) event: Event,
    pub(super) device: Arc<str>,
}

impl Lane {
    pub fn create(context: &Context) -> Outcome<Self> {
        let properties = if context.profile.is_some() { CL_QUEUE_PROFILING_ENABLE } else { 0 };
        let raw = create!(clCreateCommandQueue(context.handle.raw(), context.device.id(), properties))?;
        Ok(Self::around(Handle::new(raw, cl3::OpenCl::clReleaseCommandQueue), context.profile.clone()))
    }

    pub fn around(handle: Handle, profile: Option<Arc<Profile>>) -> Self {
        Self { handle, lent: AtomicBool::new(false), profile }
    }

    pub fn raw(&self) -> cl_command_queue {
        self.handle.raw()
    }

    pub fn is_lent(&self) -> bool {
        self.lent.load(Ordering::Acquire)
    }

    pub fn set_lent(&self, lent: bool) {
        self.lent.store(lent, Ordering::Release);
    }

    /// Queues a command, which is told where to put its event: nowhere, unless it is to be timed.
    pub fn submit(&self, name: &'static str, command: impl FnOnce(*mut cl_event) -> Outcome) -> Outcome {
        match &self.profile {
            None => command(null_mut()),
            Some(profile) => profile.record(name, Event::of(command)?),
        }
    }

    /// The end of all that is queued so far, which is sent on its way so that it can be waited for.
    pub fn mark(&self) -> Outcome<Event> {
        let event = Event::of(|event| call!(clEnqueueMarkerWithWaitList(self.raw(), 0, null(), event)))?;
        self.flush()?;
        Ok(event)
    }

    pub fn wait_for(&self, event: &Event) -> Outcome {
        let raw = event.0.raw();
        call!(clEnqueueBarrierWithWaitList(self.raw(), 1, &raw const raw, null_mut()))
    }

    pub fn flush(&self) -> Outcome {
        call!(clFlush(self.raw()))
    }

    pub fn finish(&self) -> Outcome {
        call!(clFinish(self.raw()))
    }

    /// Waits before memory is given up, where there is nobody to tell of a failure. If neither way of
    /// waiting works, the device is lost and runs nothing more.
    pub fn drain(&self) {
        let _ = self.finish().or_else(|_| self.mark()?.wait());
    }
}

impl Event {
    fn of(command: impl FnOnce(*mut cl_event) -> Outcome) -> Outcome<Self> {
        let mut raw = null_mut();
        command(&raw mut raw)?;
        Ok(Self(Handle::new(raw, cl3::OpenCl::clReleaseEvent)))
    }

    pub fn wait(&self) -> Outcome {
        let raw = self.0.raw();
        call!(clWaitForEvents(1, &raw const raw))
    }
}

impl Marker {
    /// Blocks until the queue has passed this point.
    pub fn wait(&self) -> Result<()> {
        self.event.wait().map_err(|failure| failure.on(&self.device, "finish its work"))
    }
}
