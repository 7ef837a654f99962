//! What a device can do, by which kernels choose their form.

use opencl3::device::Device;

use super::Kind;
use super::driver::{Outcome, query};

/// The limits of a device. Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Capabilities {
    /// Whether it is a GPU.
    pub is_gpu: bool,
    /// The number of compute units, each of which runs one or more work-groups at a time.
    pub compute_units: usize,
    /// The local memory that a work-group may have, in arrays that its kernel declares.
    pub local_memory: usize,
    /// The local memory that a work-group may have if some of it is a [`Local`](super::Local) argument.
    pub dynamic_local_memory: usize,
    /// The most threads in a work-group.
    pub max_threads: usize,
    /// Whether it has 64-bit atomics on global memory.
    pub atomics64: bool,
    /// All of its memory.
    pub global_memory: usize,
    /// The largest buffer.
    pub max_allocation: usize,
}

// CPU drivers report whole caches and thousands of threads. Holding them to what the largest GPUs offer
// makes them run the forms of the kernels that GPUs run.
const MOST_LOCAL_MEMORY: usize = 224 << 10;
const MOST_THREADS: usize = 1024;

const PORTABLE_LOCAL_MEMORY: usize = 32 << 10;
const PORTABLE_THREADS: usize = 256;

impl Capabilities {
    pub(super) fn reported(device: Device, kind: Kind, extensions: &str) -> Outcome<Self> {
        const INFO: &str = "clGetDeviceInfo";
        let bytes = |size: u64| usize::try_from(size).unwrap_or(usize::MAX);
        let local_memory = bytes(query(INFO, || device.local_mem_size())?).min(MOST_LOCAL_MEMORY);
        Ok(Self {
            is_gpu: matches!(kind, Kind::DiscreteGpu | Kind::IntegratedGpu),
            compute_units: query(INFO, || device.max_compute_units())?.max(1) as usize,
            local_memory,
            dynamic_local_memory: local_memory,
            max_threads: query(INFO, || device.max_work_group_size())?.min(MOST_THREADS),
            atomics64: extensions.contains("cl_khr_int64_base_atomics"),
            global_memory: bytes(query(INFO, || device.global_mem_size())?),
            max_allocation: bytes(query(INFO, || device.max_mem_alloc_size())?),
        })
    }

    /// No more than what every OpenCL 1.2 GPU offers.
    pub(super) fn portable(self) -> Self {
        Self {
            local_memory: self.local_memory.min(PORTABLE_LOCAL_MEMORY),
            dynamic_local_memory: self.dynamic_local_memory.min(PORTABLE_LOCAL_MEMORY),
            max_threads: self.max_threads.min(PORTABLE_THREADS),
            atomics64: false,
            ..self
        }
    }
}
