//! The host's memory, and the refusal of work that is known beforehand not to fit it.

use std::fmt::Display;
use std::sync::LazyLock;

use sysinfo::System;

use crate::{Error, Result};

/// A smaller need is not worth a question to the system.
const TRIFLE_BYTES: usize = 16 << 20;

/// The bytes that this process may use: the least of the machine's memory, its container's limit, and
/// `ulimit -v` and `-d`.
pub fn limit() -> usize {
    static LIMIT: LazyLock<u64> = LazyLock::new(|| {
        let mut system = System::new();
        system.refresh_memory();
        let limit = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
        #[cfg(unix)]
        let limit = [rlimit::Resource::AS, rlimit::Resource::DATA]
            .into_iter()
            .filter_map(|resource| resource.get_soft().ok())
            .fold(limit, u64::min);
        limit
    });
    usize::try_from(*LIMIT).unwrap_or(usize::MAX)
}

/// Fails unless this many more bytes can be had, since an allocation that fails would end the process.
/// The message says that they are for `what`, and ends with `advice`.
pub fn require(bytes: usize, what: impl Display, advice: &str) -> Result<()> {
    // The trial touches no page. It finds what a `ulimit` has left, and knows nothing of containers.
    let is_granted = || std::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(bytes).is_ok();
    if bytes < TRIFLE_BYTES || bytes <= limit() && is_granted() {
        return Ok(());
    }
    Err(Error::Limit(format!(
        "{what} would take about {} MiB, more than is left of the {} MiB that this process may use; {advice}",
        bytes >> 20,
        limit() >> 20
    )))
}
