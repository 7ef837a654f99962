//! Keeping the C library's allocator within a tight cap on memory.

use clboost::Threads;
use clboost::table::memory_for_rows;

/// With less than this for each core, what the allocator keeps back could use up the cap.
const ROOMY_BYTES_PER_CORE: usize = 32 << 20;

/// glibc gives each thread a heap that keeps the largest buffers it ever held, which more than doubled the
/// memory of streaming a table on four threads. Returning them costs time, so it is done only under a cap.
pub fn fit_to_cap() {
    if memory_for_rows() < Threads::cores().max(4) * ROOMY_BYTES_PER_CORE {
        // SAFETY: these calls take no pointers, and only change how later requests are served.
        unsafe {
            libc::mallopt(libc::M_ARENA_MAX, 1);
            libc::mallopt(libc::M_MMAP_THRESHOLD, 256 << 10);
        }
    }
}
