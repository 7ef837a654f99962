//! The shapes of the growth kernels on a device.

use crate::runtime::Capabilities;

/// The threads of every growth kernel whose header names no other number.
pub const THREADS: usize = 256;

pub fn knob(name: &str, default: usize) -> usize {
    use std::sync::OnceLock;
    static SET: OnceLock<Vec<(String, usize)>> = OnceLock::new();
    let set = SET.get_or_init(|| {
        let all = std::env::var("KNOBS").unwrap_or_default();
        all.split(',')
            .filter_map(|pair| pair.split_once('='))
            .map(|(k, v)| (k.into(), v.parse().unwrap()))
            .collect()
    });
    set.iter().find(|(key, _)| key == name).map_or(default, |pair| pair.1)
}

/// How histograms and partitions are laid over a device. The constants were measured on an H100.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The byte lanes that a histogram work-group holds in local memory.
    pub lanes: usize,
    /// The words between its gradient and its hessian counters.
    pub pad: usize,
    /// Its threads.
    pub histogram_threads: usize,
    /// How many of those work-groups the device runs at once.
    pub histogram_groups: usize,
    /// How many work-groups of [`THREADS`] the device runs at once.
    pub streaming_groups: usize,
    /// The rows that each thread of a partition holds.
    pub partition_rows: usize,
}

impl Shape {
    /// The most tasks in one launch of the partition.
    pub const PARTITION_TASKS: usize = 256;

    pub fn of(device: &Capabilities) -> Self {
        let counter_bytes = |lanes: usize| lanes * 256 * 2 * size_of::<u32>();
        // 32 lanes give each thread of a 32-wide warp its own bank, but only pay if two groups fit.
        let roomy = device.local_memory > 2 * counter_bytes(32) && device.max_threads >= 512;
        Self {
            lanes: if roomy { 32 } else { 16 },
            pad: if roomy { 16 } else { 0 },
            histogram_threads: knob("threads", if roomy { 512 } else { THREADS }),
            histogram_groups: device.compute_units * knob("hgroups", if roomy { 2 } else { 4 }),
            streaming_groups: device.compute_units * knob("sgroups", 16),
            partition_rows: knob("prows", 4),
        }
    }

    /// The pairs of counters in a histogram work-group.
    pub fn local_bins(&self) -> usize {
        self.lanes * 256
    }
}
