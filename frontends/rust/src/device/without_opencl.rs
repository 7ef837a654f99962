//! What stands for `opencl.rs` in a build without the feature `opencl`.

use std::sync::Arc;

use clboost_core::backend::Backend;
use clboost_core::{Error, Result};

use super::DeviceInfo;
use super::name::Request;

const CAUSE: &str = "clboost was built without its feature `opencl`";

/// Says why no OpenCL device can be used.
pub fn check_opencl() -> Result<()> {
    Err(Error::device("opencl", "find a device", CAUSE))
}

pub fn devices() -> Vec<DeviceInfo> {
    Vec::new()
}

pub fn open(word: &str, _request: Request) -> Result<Arc<dyn Backend>> {
    Err(Error::device(word, "open it", CAUSE))
}

pub fn quicker_gpu(_cpu_seconds: f64, _gpu_seconds: f64) -> Option<Arc<dyn Backend>> {
    None
}
