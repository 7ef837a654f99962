//! OpenCL devices, by name and for `auto`.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use clboost_core::backend::Backend;
use clboost_core::{Error, Result};
use clboost_opencl::runtime::{Description, Kind, discover, is_gpu_open};

use super::name::{Class, Request};
use super::{DeviceInfo, DeviceKind};

/// Loading the drivers, making a context and reading programs from the cache. On an H100 that took
/// 0.26 to 0.28 s.
const START_SECONDS: f64 = 0.27;
/// Forecasts are for a card with memory of its own, which has about this many times the bandwidth.
const INTEGRATED_SLOWDOWN: f64 = 8.0;

/// Says why no OpenCL device can be used, and what to install, unless one can.
pub fn check_opencl() -> Result<()> {
    discover().map(drop)
}

pub fn devices() -> Vec<DeviceInfo> {
    let info = |device: &Description| DeviceInfo {
        id: device.id.clone(),
        kind: match device.kind {
            Kind::DiscreteGpu | Kind::IntegratedGpu => DeviceKind::Gpu,
            Kind::Cpu => DeviceKind::Cpu,
            Kind::Accelerator => DeviceKind::Accelerator,
        },
        name: device.name.clone(),
        vendor: Some(device.vendor.clone()),
        driver: Some(format!("{} {}", device.platform, device.driver)),
        compute_units: device.reported.compute_units,
        memory: Some(device.reported.global_memory as u64),
    };
    discover().unwrap_or_default().iter().map(info).collect()
}

pub fn open(word: &str, request: Request) -> Result<Arc<dyn Backend>> {
    let all = discover().map_err(|error| match error {
        Error::Device { operation, cause, .. } => Error::device(word, operation, cause),
        other => other,
    })?;
    let mut class = all.iter().filter(|device| match request.class {
        Class::Any => true,
        Class::Gpu => device.reported.is_gpu,
        Class::Cpu => device.kind == Kind::Cpu,
    });
    let Some(description) = class.nth(request.position) else {
        let present: Vec<_> = all.iter().map(|device| format!(", {} ({})", device.id, device.name)).collect();
        let mut cause = format!("there is only cpu{}", present.concat());
        if request.class == Class::Gpu && !all[0].reported.is_gpu {
            cause += &format!(". A GPU needs an OpenCL driver: {}", clboost_opencl::runtime::DRIVERS);
        }
        return Err(Error::device(word, "find it", cause));
    };
    let device = description.open()?;
    Ok(Arc::new(if request.portable { device.portable() } else { device }))
}

/// The best GPU, if it should finish a job sooner than the CPU.
pub fn quicker_gpu(cpu_seconds: f64, gpu_seconds: f64) -> Option<Arc<dyn Backend>> {
    static BEST: OnceLock<Option<(Arc<dyn Backend>, f64)>> = OnceLock::new();
    static START: Start = Start::new();
    if cpu_seconds <= gpu_seconds
        || !(BEST.get().is_some() || is_gpu_open() || START.pays(cpu_seconds - gpu_seconds))
        || BEST.get().is_some_and(Option::is_none)
    {
        return None;
    }
    // This fails in a forked child, whatever its parent found.
    let all = discover().ok()?;
    let (gpu, slowdown) = BEST.get_or_init(|| all.iter().find_map(working_gpu)).as_ref()?;
    (gpu_seconds * slowdown < cpu_seconds).then(|| gpu.clone())
}

fn working_gpu(description: &Description) -> Option<(Arc<dyn Backend>, f64)> {
    let slowdown = match description.kind {
        Kind::DiscreteGpu => 1.0,
        Kind::IntegratedGpu => INTEGRATED_SLOWDOWN,
        Kind::Cpu | Kind::Accelerator => return None,
    };
    let device = description.open().ok()?;
    device.runs_kernels().then(|| (Arc::new(device) as _, slowdown))
}

/// Decides when to start a GPU: once the time that it would have saved, over all jobs so far, covers the
/// cost. So one small job loads no driver, and a long run of them is not left on the CPU.
struct Start {
    forgone_nanoseconds: AtomicU64,
}

impl Start {
    const fn new() -> Self {
        Self { forgone_nanoseconds: AtomicU64::new(0) }
    }

    fn pays(&self, saved_seconds: f64) -> bool {
        let nanoseconds = |seconds: f64| (seconds * 1e9) as u64;
        let saved = nanoseconds(saved_seconds.min(START_SECONDS));
        self.forgone_nanoseconds.fetch_add(saved, Relaxed).saturating_add(saved) >= nanoseconds(START_SECONDS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_is_started_for_one_large_job_or_for_many_small_ones() {
        assert!(Start::new().pays(f64::INFINITY));
        let start = Start::new();
        assert_eq!(
            [0.3, 0.3, 0.3, 0.3].map(|part| start.pays(part * START_SECONDS)),
            [false, false, false, true]
        );
    }
}
