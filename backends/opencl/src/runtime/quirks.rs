//! Everything that depends on who made the driver, each with its reason.

use super::Description;
use super::driver::query;

/// How one driver departs from what it reports, or from the others.
#[derive(Clone, Copy, Debug)]
pub(super) struct Quirks {
    /// More local memory than is reported, which a kernel's own arrays may be able to take.
    pub hidden_local_memory: Option<usize>,
    /// Whether keeping the driver's binaries on disk saves time.
    pub binaries_pay: bool,
    /// Whether threads must take turns to call it.
    pub one_call_at_a_time: bool,
}

impl Quirks {
    pub fn of(description: &Description) -> Self {
        Self {
            hidden_local_memory: nvidia_local_memory(description),
            // PoCL has a cache of its own, and when asked for a binary compiles every kernel once more, for
            // work-groups of any size. Oclgrind's reports quote the source, which a binary lacks.
            binaries_pay: !matches!(&*description.platform, "Portable Computing Language" | "Oclgrind"),
            // It aborts when two threads run kernels at once.
            one_call_at_a_time: description.platform == "Oclgrind",
        }
    }
}

/// NVIDIA reports 48 KB on every card, which is the limit for arguments. The hardware has more, and on an
/// H100 with driver 580 a kernel may declare 226 KB. Other drivers may refuse, so the figure is tried before use.
fn nvidia_local_memory(description: &Description) -> Option<usize> {
    if !description.extensions.contains("cl_nv_device_attribute_query") {
        return None;
    }
    let major = query("clGetDeviceInfo", || description.device.compute_capability_major_nv()).ok()?;
    let minor = query("clGetDeviceInfo", || description.device.compute_capability_minor_nv()).ok()?;
    // A little under CUDA's limit for a block at each compute capability, since the driver takes some.
    let kilobytes = match (major, minor) {
        (..7, _) => return None,
        (7, 5) => 60,
        (7, _) => 92,
        (8, 0 | 7) => 160,
        (9 | 10, _) => 224,
        _ => 96,
    };
    Some(kilobytes << 10)
}

/// Runs `load`, the first call to the loader, and undoes what that does to the environment. Some builds of
/// Khronos's loader split `OCL_ICD_FILENAMES` in place, which hides all drivers but the first from every
/// process that is started afterwards.
#[cfg(unix)]
pub(super) fn keeping_driver_list<T>(load: impl FnOnce() -> T) -> T {
    let find = || {
        // SAFETY: the name is terminated.
        unsafe { libc::getenv(c"OCL_ICD_FILENAMES".as_ptr()) }
    };
    let (place, whole) = (find(), std::env::var_os("OCL_ICD_FILENAMES"));
    let loaded = load();
    if let Some(whole) = whole
        && find() == place
        && std::env::var_os("OCL_ICD_FILENAMES").is_some_and(|now| now != whole)
    {
        // SAFETY: these are the bytes that were there, put back where the loader has just written.
        unsafe { place.copy_from(whole.as_encoded_bytes().as_ptr().cast(), whole.len()) };
    }
    loaded
}

/// On Windows the loader gets a copy of the variable.
#[cfg(not(unix))]
pub(super) fn keeping_driver_list<T>(load: impl FnOnce() -> T) -> T {
    load()
}
