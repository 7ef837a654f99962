//! Gradient-boosted trees on any GPU.

mod device;
pub use device::{Device, DeviceInfo, DeviceKind, check_opencl, devices};
