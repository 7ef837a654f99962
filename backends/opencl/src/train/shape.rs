//! The shapes of the growth kernels on a device.

use crate::runtime::Capabilities;

/// The threads of every growth kernel whose header names no other number.
pub const THREADS: usize = 256;

/// How histograms and partitions are laid over a device. The constants were measured on an H100.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The byte lanes that a histogram work-group holds in local memory.
    pub lanes: usize,
    /// Its threads.
    pub histogram_threads: usize,
    /// A compute unit is given one such work-group for each of this many rows.
    pub histogram_rows: usize,
    /// Enough work-groups of [`THREADS`] to keep the device busy to the end.
    pub streaming_groups: usize,
}

impl Shape {
    /// The most tasks in one launch of the partition.
    pub const PARTITION_TASKS: usize = 256;

    /// The rows that each thread of a partition holds.
    pub const PARTITION_ROWS: usize = 4;

    /// The threads that scatter one row.
    pub const SCATTER_THREADS: usize = 8;

    pub fn of(device: &Capabilities) -> Self {
        let counter_bytes = |lanes: usize| lanes * 256 * 2 * size_of::<u32>();
        // 32 lanes give each thread of a 32-wide warp its own bank, if the device has room to spare for them.
        let roomy = device.local_memory > 2 * counter_bytes(32) && device.max_threads >= 512;
        Self {
            lanes: if roomy { 32 } else { 16 },
            histogram_threads: if roomy { 512 } else { THREADS },
            histogram_rows: if roomy { 32768 } else { 2048 },
            streaming_groups: device.compute_units * 16,
        }
    }

    /// The pairs of counters in a histogram work-group.
    pub fn local_bins(&self) -> usize {
        self.lanes * 256
    }
}
