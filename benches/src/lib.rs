//! What the benchmarks share: the device, the tables, and a stopwatch.
//!
//! `benches/` holds criterion benchmarks (`cargo bench -p clboost-benches`), and `examples/` programs that
//! print a few timings quickly.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `CLBOOST_BENCH_DEVICE` | The device string. By default the best GPU, or the CPU if there is none. |
//! | `CLBOOST_BENCH_SCALE` | The share of each table's rows to use. By default 1. |
//! | `CLBOOST_PROFILE` | Makes [`print_profile`] give the device time of each kernel. |

mod forest;
pub use forest::Shape;

mod scores;
pub use scores::ScoreJob;

mod sparse;
pub use sparse::sparse_matrix;

mod workload;
pub use workload::{Table, WORKLOADS, Workload};

use std::sync::Arc;
use std::time::{Duration, Instant};

use clboost::Device;
use clboost_core::backend::Backend;
use clboost_core::{Placement, Work};
use clboost_opencl::OpenCl;
use clboost_opencl::runtime::discover;

/// The device to measure.
pub fn device() -> Device {
    match std::env::var("CLBOOST_BENCH_DEVICE") {
        Ok(text) => Device::open(&text),
        Err(_) => Device::open("gpu").or_else(|_| Device::open("cpu")),
    }
    .expect("the device to measure")
}

/// The first backend of [`device`], for measuring one stage.
pub fn backend() -> Arc<dyn Backend> {
    let large = Work { serial_seconds: 0.0, core_seconds: f64::INFINITY, gpu_seconds: 0.0 };
    device().backends(large).expect("a backend").remove(0)
}

/// [`backend`], if it is an OpenCL device.
pub fn opencl() -> Option<OpenCl> {
    let id = backend().id();
    discover().ok()?.iter().find(|device| id.split('/').next() == Some(&device.id))?.open().ok()
}

/// Prints the device time of each kernel since the last call.
pub fn print_profile() {
    for timing in opencl().iter().flat_map(|device| device.take_profile().expect("the profile")) {
        println!("    {timing}");
    }
}

/// The median time of `runs` calls, after one more that warms up.
pub fn median_time<T>(runs: usize, mut job: impl FnMut() -> T) -> Duration {
    let mut time = |_| {
        let start = Instant::now();
        let _result = std::hint::black_box(job());
        start.elapsed()
    };
    let mut times: Vec<_> = (0..=runs).map(&mut time).collect();
    times[1..].sort();
    times[1 + runs / 2]
}
