//! The list of devices.

use clboost_core::Threads;
use serde::Serialize;

/// A device of this machine.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The string that opens it.
    pub id: String,
    /// What kind of hardware it is.
    pub kind: DeviceKind,
    /// Its name.
    pub name: String,
    /// Its maker, where a driver says.
    pub vendor: Option<String>,
    /// The name and version of its OpenCL driver.
    pub driver: Option<String>,
    /// Its cores, or its OpenCL compute units.
    pub compute_units: usize,
    /// Its memory in bytes, where a driver says.
    pub memory: Option<u64>,
}

/// What kind of hardware a device is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceKind {
    /// The host's processor, directly or through an OpenCL driver.
    Cpu,
    /// A graphics processor.
    Gpu,
    /// Any other OpenCL device.
    Accelerator,
}

/// The CPU backend, then every OpenCL device, best first. [`check_opencl`](super::check_opencl) says why
/// there are none of those.
pub fn devices() -> Vec<DeviceInfo> {
    let cpu = DeviceInfo {
        id: "cpu".into(),
        kind: DeviceKind::Cpu,
        name: format!("{} processor", std::env::consts::ARCH),
        vendor: None,
        driver: None,
        compute_units: Threads::cores(),
        memory: None,
    };
    std::iter::once(cpu).chain(super::opencl::devices()).collect()
}
