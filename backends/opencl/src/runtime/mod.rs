//! Devices, queues, buffers and programs: all that stands between the kernels and a driver.
//!
//! ```no_run
//! use clboost_opencl::runtime::{Grid, discover};
//!
//! # fn main() -> clboost_core::Result<()> {
//! const SOURCE: &str = "kernel void scale(global int* x) { x[get_global_id(0)] *= FACTOR; }";
//! let device = discover()?[0].open()?;
//! let mut scale = device.program(&[SOURCE], &[("FACTOR", 3)])?.kernel("scale")?;
//! let queue = device.queue()?;
//! let numbers = queue.buffer_from(&[1, 2])?;
//! queue.launch(&mut scale, Grid::linear(1, 2), (&numbers,))?;
//! assert_eq!(queue.read_vec(&numbers, ..)?, [3, 6]);
//! # Ok(())
//! # }
//! ```
//!
//! Transfers are checked against their buffers' lengths. Kernels are trusted to stay inside theirs.

mod account;
pub use account::MemoryUse;

mod block;
pub use block::Memory;

mod borrowed;

mod buffer;
pub use buffer::Buffer;

mod bypass;
pub(crate) use bypass::{copy_for_device, gather_for_device};

mod cache;

mod capabilities;
pub use capabilities::Capabilities;

mod chunks;

mod context;

mod crew;

mod device;
pub use device::OpenCl;

mod discovery;
pub use discovery::{DRIVERS, Description, Kind, discover, is_gpu_open};

mod download;
pub use download::Pending;

mod driver;

#[doc(hidden)]
pub mod faults;

mod kernel;
pub use kernel::{Argument, Arguments, Grid, Kernel, Local};

mod lane;
pub use lane::Marker;

mod pinned;

mod pool;

mod profile;
pub use profile::Timing;

mod program;
pub use program::Program;

mod queue;
pub use queue::Queue;

mod quirks;

mod upload;

mod usm;

/// Whether an environment variable is set to something other than nothing or `0`.
fn switched_on(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty() && value != "0")
}
