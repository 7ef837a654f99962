//! How much of the machine's memory training may plan with.

use std::sync::LazyLock;

use clboost_core::backend::Room;
use sysinfo::System;

/// The least of the machine's memory and the limits on this process.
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

/// The bytes of memory that this process may use.
pub fn memory_limit() -> usize {
    usize::try_from(*LIMIT).unwrap_or(usize::MAX)
}

/// Half is left to the caller's own data and to the rest of the machine.
pub fn room() -> Room {
    let available = memory_limit() / 2;
    // Rows are also kept column by column. Only large nodes keep their histograms, so few are ever held.
    Room { available, largest: available, copies: [2, 3], histograms: available / 4 }
}
