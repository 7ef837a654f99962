//! Choosing a device.

use clboost::{Device, devices};
use clboost_core::{Placement, Result, Work};

use crate::harness::{Case, cases};

pub fn cases() -> Vec<Case> {
    cases![named_devices_are_used_in_order_whatever_the_job, an_absent_device_is_refused]
}

const SMALL: Work = Work { serial_seconds: 0.0, core_seconds: 1e-3, gpu_seconds: 1e-4 };
pub const LARGE: Work = Work { serial_seconds: 0.0, core_seconds: 1e6, gpu_seconds: 1.0 };

pub fn ids(device: &Device, work: Work) -> Result<Vec<String>> {
    Ok(device.backends(work)?.iter().map(|backend| backend.id()).collect())
}

fn named_devices_are_used_in_order_whatever_the_job() -> Result<()> {
    let mut named: Vec<String> = devices().into_iter().map(|device| device.id).collect();
    named.extend_from_within(..);
    let device = Device::open(&named.join(","))?.with_threads(1);
    assert_eq!((ids(&device, SMALL)?, ids(&device, LARGE)?), (named.clone(), named.clone()));
    assert_eq!(device.to_string(), named.join(","));
    Ok(())
}

fn an_absent_device_is_refused() -> Result<()> {
    let count = |prefix| devices().iter().filter(|device| device.id.starts_with(prefix)).count();
    for text in [format!("cpu,gpu:{}", count("gpu")), format!("opencl:{}", count("gpu") + count("opencl"))] {
        assert!(Device::open(&text).expect_err("a refusal").to_string().contains("cannot find"));
    }
    Ok(())
}
