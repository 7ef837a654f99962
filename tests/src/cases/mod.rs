//! The cases, one file for each concept.

use crate::harness::Case;

mod binning;
mod device;
mod explain;
mod faults;
mod forests;
#[cfg(unix)]
mod fork;
mod formats;
mod growth;
#[cfg(feature = "interop")]
mod interop;
mod job;
// With `interop` the library is linked, so it cannot be absent.
#[cfg(all(target_os = "linux", not(feature = "interop")))]
mod no_opencl;
mod predict;
mod runtime;
mod saved;
mod scores;
mod sharing;
mod training;

/// Every case.
pub fn all() -> Vec<Case> {
    let mut all = Vec::new();

    all.extend(binning::cases());
    all.extend(explain::cases());

    all.extend(formats::cases());

    all.extend(growth::cases());

    all.extend(predict::cases());

    all.extend(runtime::cases());

    all.extend(training::cases());
    all.extend(device::cases());
    all.extend(sharing::cases());
    all.extend(faults::cases());
    #[cfg(unix)]
    all.extend(fork::cases());
    #[cfg(all(target_os = "linux", not(feature = "interop")))]
    all.extend(no_opencl::cases());
    #[cfg(feature = "interop")]
    all.extend(interop::cases());

    all.extend(scores::cases());

    all
}
