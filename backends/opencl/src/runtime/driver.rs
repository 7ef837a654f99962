//! The one way into the driver, and ownership of what it returns.
//!
//! opencl3's objects panic when a release fails, and its wrappers make an event for every command. So
//! commands go straight to the function table that it loads, through [`call!`] and [`create!`].

use std::ffi::c_void;
use std::fmt::{self, Display};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clboost_core::Error;
use opencl3::error_codes::{
    CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES, CL_SUCCESS, ClError,
    DLOPEN_FUNCTION_NOT_AVAILABLE, error_text,
};
use parking_lot::Mutex;

use super::faults::{self, Fault};

/// The result of talking to the driver.
pub(super) type Outcome<T = ()> = Result<T, Failure>;

/// Why a call did not succeed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Failure {
    /// The driver answered with an error code.
    Refused { function: &'static str, code: i32 },
    /// This process is a forked copy of the one that started the driver.
    Forked,
}

impl Failure {
    /// The error that a user sees.
    pub fn on(self, device: &str, operation: impl Display) -> Error {
        Error::device(device, operation, self)
    }
}

impl Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Refused { function, code: CL_MEM_OBJECT_ALLOCATION_FAILURE } => {
                write!(out, "out of memory in {function}; set `device_memory` to what is free")
            }
            Self::Refused { function, code } => write!(out, "{function} gave {} ({code})", error_text(code)),
            Self::Forked => out.write_str(
                "OpenCL was started before this process was forked, and does not survive that; start \
                 workers with `spawn` or `forkserver`, or use the device `cpu`",
            ),
        }
    }
}

static FORKED: AtomicBool = AtomicBool::new(false);

/// Makes every later call in a forked child fail, where the driver would wait for threads that are gone.
pub(super) fn watch_for_forks() {
    #[cfg(unix)]
    {
        extern "C" fn in_child() {
            FORKED.store(true, Relaxed);
        }
        static WATCHING: std::sync::Once = std::sync::Once::new();
        // SAFETY: the handler only stores to an atomic, which is allowed in a forked child.
        WATCHING.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
    }
}

/// Fails in a forked child. It comes before taking a lock, which a thread of the parent may have held.
pub(super) fn alive() -> Outcome {
    if FORKED.load(Relaxed) { Err(Failure::Forked) } else { Ok(()) }
}

static TURNS: OnceLock<Mutex<()>> = OnceLock::new();

/// Makes all threads take turns from now on, for a driver that is not thread-safe.
pub(super) fn take_turns() {
    TURNS.get_or_init(Mutex::default);
}

fn enter(call: impl FnOnce(&cl3::OpenCl) -> Option<i32>) -> Option<i32> {
    let _turn = TURNS.get().map(Mutex::lock);
    call(cl3::load_library().as_ref().ok()?)
}

/// Makes one call, which gives its status, or `None` if the driver lacks the function.
pub(super) fn checked(function: &'static str, call: impl FnOnce(&cl3::OpenCl) -> Option<i32>) -> Outcome {
    alive()?;
    let status = match faults::next(function) {
        None => enter(call),
        // A lost device runs nothing more, which a working one can only imitate by finishing.
        Some(Fault::LostDevice) if function == "clFinish" => enter(call).and(Some(CL_OUT_OF_RESOURCES)),
        Some(_) => Some(CL_OUT_OF_RESOURCES),
    };
    match status.unwrap_or(DLOPEN_FUNCTION_NOT_AVAILABLE) {
        CL_SUCCESS => Ok(()),
        code => Err(Failure::Refused { function, code }),
    }
}

/// Gives something back to the driver. Nothing can be done if that fails.
pub(super) fn release(call: impl FnOnce(&cl3::OpenCl) -> Option<i32>) {
    if alive().is_ok() {
        enter(call);
    }
}

/// Asks a question through one of opencl3's wrappers.
pub(super) fn query<T: Default, E: Into<ClError>>(
    function: &'static str,
    ask: impl FnOnce() -> Result<T, E>,
) -> Outcome<T> {
    let mut answer = T::default();
    checked(function, |_| {
        Some(ask().map(|found| answer = found).map_or_else(|e| e.into().0, |()| CL_SUCCESS))
    })?;
    Ok(answer)
}

/// Calls a function that returns its status. The table does not mark its functions unsafe, but they are.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::runtime::driver::checked(stringify!($function), |table| table.$function($($argument),*))
    };
}
pub(super) use call;

/// Calls a function that returns a pointer, and gives its status through one more argument.
macro_rules! create {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let (mut created, mut status) = (std::ptr::null_mut(), 0);
        $crate::runtime::driver::checked(stringify!($function), |table| {
            created = table.$function($($argument,)* &raw mut status)?;
            Some(status)
        })
        .map(|()| created)
    }};
}
pub(super) use create;

/// The function that gives up a reference to one kind of object.
pub(super) type Release = fn(&cl3::OpenCl, *mut c_void) -> Option<i32>;

/// One reference to an object of the driver's.
#[derive(Debug)]
pub(super) struct Handle {
    raw: *mut c_void,
    release: Release,
}

// SAFETY: all OpenCL calls are thread-safe but those that set a kernel's arguments, which take `&mut Kernel`.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    /// Takes over a reference.
    pub fn new(raw: *mut c_void, release: Release) -> Self {
        faults::count_objects(1);
        Self { raw, release }
    }

    pub fn raw(&self) -> *mut c_void {
        self.raw
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        faults::count_objects(-1);
        release(|table| (self.release)(table, self.raw));
    }
}
