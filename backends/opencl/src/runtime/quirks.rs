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
