//! How much of a table may be held in memory.

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

/// An eighth of the memory that this process may use, for [`Table::with_memory`](super::Table::with_memory):
/// the values are held twice while a matrix is put together, and training needs room too.
pub fn memory_for_rows() -> usize {
    let wanted = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let system = System::new_with_specifics(wanted);
    let limits = [Some(system.available_memory()), system.cgroup_limits().map(|limits| limits.total_memory)];
    #[cfg(unix)]
    let limits =
        [limits, [rlimit::Resource::AS, rlimit::Resource::DATA].map(|cap| cap.get_soft().ok())].concat();
    let least = limits.into_iter().flatten().filter(|&bytes| bytes > 0).min();
    least.and_then(|bytes| usize::try_from(bytes / 8).ok()).unwrap_or(usize::MAX)
}
