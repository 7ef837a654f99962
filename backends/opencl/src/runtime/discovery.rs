//! Finding the devices of all installed drivers, once per process.

use std::cmp::Reverse;
use std::sync::OnceLock;

use cl3::ext::CL_PLATFORM_NOT_FOUND_KHR;
use clboost_core::{Error, Result};
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, Device};
use opencl3::platform::{Platform, get_platforms};
use parking_lot::Mutex;

use super::driver::{self, Failure, Outcome, query};
use super::quirks::keeping_driver_list;
use super::{Capabilities, OpenCl};

/// What kind of hardware a device is, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A GPU with memory of its own.
    DiscreteGpu,
    /// A GPU that shares the host's memory.
    IntegratedGpu,
    /// The host's processor.
    Cpu,
    /// Anything else.
    Accelerator,
}

/// A device that can be opened.
#[derive(Debug)]
pub struct Description {
    /// The device string that opens it: `gpu:N` for a GPU, otherwise `opencl:N`.
    pub id: String,
    /// The name that the driver gives it.
    pub name: String,
    /// Its maker.
    pub vendor: String,
    /// The driver's name.
    pub platform: String,
    /// The driver's version.
    pub driver: String,
    /// The version of OpenCL that it supports, in the driver's words.
    pub version: String,
    /// What kind of hardware it is.
    pub kind: Kind,
    /// Its limits, as the driver reports them.
    pub reported: Capabilities,
    pub(super) device: Device,
    pub(super) extensions: String,
    opened: Mutex<Option<OpenCl>>,
}

impl Description {
    /// Opens the device. All calls in a process share one context.
    pub fn open(&self) -> Result<OpenCl> {
        driver::alive().map_err(|failure| failure.on(&self.id, "open it"))?;
        let mut opened = self.opened.lock();
        match &*opened {
            Some(device) => Ok(device.clone()),
            None => Ok(opened.insert(OpenCl::open(self)?).clone()),
        }
    }

    fn is_open(&self) -> bool {
        self.opened.try_lock().is_some_and(|opened| opened.is_some())
    }

    /// Describes a device, or gives `None` for one that cannot run our kernels.
    pub(super) fn of(device: Device) -> Outcome<Option<Self>> {
        const INFO: &str = "clGetDeviceInfo";
        let version = query(INFO, || device.version())?;
        let usable = supports_1_2(&version)
            && query(INFO, || device.available())?
            && query(INFO, || device.compiler_available())?
            && query(INFO, || device.endian_little())?;
        if !usable {
            return Ok(None);
        }
        // Simulators claim to be every type at once, and should not pass for a GPU.
        let kind = match query(INFO, || device.dev_type())? {
            bits if bits & CL_DEVICE_TYPE_CPU != 0 => Kind::Cpu,
            bits if bits & CL_DEVICE_TYPE_GPU == 0 => Kind::Accelerator,
            _ if query(INFO, || device.host_unified_memory())? => Kind::IntegratedGpu,
            _ => Kind::DiscreteGpu,
        };
        let platform = Platform::new(query(INFO, || device.platform())?);
        let extensions = query(INFO, || device.extensions())?;
        Ok(Some(Self {
            id: String::new(),
            name: query(INFO, || device.name())?.trim().into(),
            vendor: query(INFO, || device.vendor())?.trim().into(),
            platform: query("clGetPlatformInfo", || platform.name())?,
            driver: query(INFO, || device.driver_version())?,
            version: version.trim().into(),
            kind,
            reported: Capabilities::reported(device, kind, &extensions)?,
            device,
            extensions,
            opened: Mutex::new(None),
        }))
    }
}

/// Whether a version of the form `OpenCL <major>.<minor> <anything>` is at least 1.2.
fn supports_1_2(version: &str) -> bool {
    let number = version.split(' ').nth(1).and_then(|number| number.split_once('.'));
    number.is_some_and(|(major, minor)| (major.parse().unwrap_or(0), minor.parse().unwrap_or(0)) >= (1, 2))
}

/// Where each vendor's driver comes from, for messages.
pub const DRIVERS: &str = "NVIDIA's comes with its graphics driver (in a container, put `libnvidia-opencl.so.1` \
    in /etc/OpenCL/vendors/nvidia.icd); AMD's is `rocm-opencl-runtime`, or `mesa-opencl-icd` with \
    RUSTICL_ENABLE=radeonsi; Intel's is `intel-opencl-icd`; `pocl-opencl-icd` needs no GPU";

static FOUND: OnceLock<Result<Vec<Description>, String>> = OnceLock::new();

/// Every usable device, best first, so the GPUs lead. If there is none, the error says what to install.
///
/// The first call loads all drivers, which can take a second.
pub fn discover() -> Result<&'static [Description]> {
    const OPERATION: &str = "find a device";
    driver::alive().map_err(|failure| failure.on("opencl", OPERATION))?;
    FOUND
        .get_or_init(|| keeping_driver_list(search))
        .as_deref()
        .map_err(|cause| Error::device("opencl", OPERATION, cause))
}

/// Whether the best GPU is open already. It loads no driver.
pub fn is_gpu_open() -> bool {
    matches!(FOUND.get(), Some(Ok(found)) if found[0].reported.is_gpu && found[0].is_open())
}

fn search() -> Result<Vec<Description>, String> {
    driver::watch_for_forks();
    if let Err(cause) = cl3::load_library() {
        return Err(format!(
            "the OpenCL library did not load ({cause}). Install it (`ocl-icd-libopencl1` on Debian and \
             Ubuntu, `ocl-icd` elsewhere) and a driver: {DRIVERS}"
        ));
    }
    let platforms = match query("clGetPlatformIDs", get_platforms) {
        Ok(platforms) if !platforms.is_empty() => platforms,
        Ok(_) | Err(Failure::Refused { code: CL_PLATFORM_NOT_FOUND_KHR, .. }) => {
            return Err(format!("no OpenCL driver is installed, or none loads. Install one: {DRIVERS}"));
        }
        Err(failure) => {
            return Err(format!("the OpenCL driver is broken ({failure}). Reinstall it: {DRIVERS}"));
        }
    };
    // One broken driver does not hide the devices of the others.
    let (mut found, mut excuses) = (Vec::new(), Vec::new());
    for platform in platforms {
        let name = query("clGetPlatformInfo", || platform.name()).unwrap_or_else(|_| "a driver".into());
        match devices_of(platform) {
            Ok(devices) if devices.is_empty() => excuses.push(format!("{name} has no OpenCL 1.2 device")),
            Ok(devices) => found.extend(devices),
            Err(failure) => excuses.push(format!("{name} is broken: {failure}")),
        }
    }
    if found.is_empty() {
        return Err(format!("{}. Install a driver for this hardware: {DRIVERS}", excuses.join("; ")));
    }
    // Compute units do not compare across vendors; memory does. Equal cards keep the driver's order.
    found.sort_by_key(|device| (device.kind, Reverse(device.reported.global_memory >> 30)));
    for (position, device) in found.iter_mut().enumerate() {
        device.id = format!("{}:{position}", if device.reported.is_gpu { "gpu" } else { "opencl" });
    }
    Ok(found)
}

fn devices_of(platform: Platform) -> Outcome<Vec<Description>> {
    let ids = query("clGetDeviceIDs", || platform.get_devices(CL_DEVICE_TYPE_ALL))?;
    ids.into_iter().filter_map(|id| Description::of(Device::new(id)).transpose()).collect()
}

#[cfg(test)]
mod tests {
    use super::supports_1_2;

    #[test]
    fn versions_below_1_2_are_skipped() {
        assert!(["OpenCL 1.2 ", "OpenCL 2.0 AMD-APP", "OpenCL 3.0 CUDA"].into_iter().all(supports_1_2));
        assert!(!["OpenCL 1.1 Mesa 22.3.6", "OpenCL 1.0", "OpenCL", ""].into_iter().any(supports_1_2));
    }
}
