//! Making driver calls fail on purpose, to test what happens then. It acts on the whole process.

use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering::Relaxed};

use clboost_core::Result;
use parking_lot::Mutex;

use super::{Description, OpenCl};

/// A failure to come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// One call fails.
    Passing,
    /// One call fails, and so do all after it.
    LostDevice,
}

struct Plan {
    fault: Fault,
    calls_before: usize,
    failed_in: Option<&'static str>,
}

static ARMED: AtomicBool = AtomicBool::new(false);
static PLAN: Mutex<Option<Plan>> = Mutex::new(None);
static LIVE_OBJECTS: AtomicIsize = AtomicIsize::new(0);

/// Runs `job`, letting `calls_before` driver calls succeed before the fault. It also gives the function
/// that failed, unless the job made too few calls.
pub fn inject<T>(fault: Fault, calls_before: usize, job: impl FnOnce() -> T) -> (T, Option<&'static str>) {
    *PLAN.lock() = Some(Plan { fault, calls_before, failed_in: None });
    ARMED.store(true, Relaxed);
    let result = job();
    ARMED.store(false, Relaxed);
    (result, PLAN.lock().take().and_then(|plan| plan.failed_in))
}

/// The number of the driver's objects that this process holds.
pub fn live_objects() -> isize {
    LIVE_OBJECTS.load(Relaxed)
}

/// [`live_objects`] without the queues and kernels that `device` keeps for reuse. It keeps as many as were
/// ever in use at once, which depends on timing.
pub fn objects_in_use(device: &OpenCl) -> isize {
    let idle = device.context.idle_lanes.lock().len() + device.context.programs.idle_kernels();
    live_objects() - idle as isize
}

/// Opens a device with a context of its own, which is released with its last user.
pub fn open_apart(description: &Description) -> Result<OpenCl> {
    OpenCl::open(description)
}

pub(super) fn count_objects(change: isize) {
    LIVE_OBJECTS.fetch_add(change, Relaxed);
}

/// The fault that this call meets, if any.
pub(super) fn next(function: &'static str) -> Option<Fault> {
    if !ARMED.load(Relaxed) {
        return None;
    }
    let mut plan = PLAN.lock();
    let plan = plan.as_mut()?;
    if plan.calls_before > 0 {
        plan.calls_before -= 1;
        return None;
    }
    let first = plan.failed_in.is_none();
    plan.failed_in.get_or_insert(function);
    (first || plan.fault == Fault::LostDevice).then_some(plan.fault)
}
