//! Machines where OpenCL is absent or broken. These cases rely on how Linux loads libraries and drivers.

use std::ffi::OsStr;

use clboost::{Device, devices};
use clboost_core::{Error, Result};

use super::device::{LARGE, ids};
use super::job;
use crate::harness::{Case, cases, in_own_process};

pub fn cases() -> Vec<Case> {
    cases![
        a_small_job_loads_no_driver,
        with_no_library_auto_uses_the_cpu_and_a_gpu_says_what_to_install,
        with_no_driver_auto_uses_the_cpu_and_a_gpu_says_what_to_install,
        with_a_broken_library_auto_uses_the_cpu_and_a_gpu_says_what_to_install,
    ]
}

fn a_small_job_loads_no_driver() -> Result<()> {
    in_own_process(&[], || {
        job::train_and_predict(&job::data()?, &Device::auto())?;
        let maps = std::fs::read_to_string("/proc/self/maps").map_err(|cause| Error::io("maps", cause))?;
        assert!(maps.contains("libc.so") && !maps.contains("libOpenCL"));
        Ok(())
    })
}

fn falls_back(variable: &str, value: &OsStr, advice: &str) -> Result<()> {
    in_own_process(&[(variable, value), ("OCL_ICD_FILENAMES", OsStr::new(""))], || {
        assert_eq!(ids(&Device::auto(), LARGE)?, ["cpu"]);
        assert_eq!(devices().len(), 1);
        let message = Device::open("gpu").expect_err("a refusal").to_string();
        assert!(message.contains(advice) && message.contains("intel-opencl-icd"), "{message}");
        Ok(())
    })
}

fn with_no_library_auto_uses_the_cpu_and_a_gpu_says_what_to_install() -> Result<()> {
    // An empty file that is found first hides the real library.
    let folder = tempfile::tempdir().and_then(|folder| {
        std::fs::write(folder.path().join("libOpenCL.so.1"), "")?;
        Ok(folder)
    });
    let folder = folder.map_err(|cause| Error::io("a temporary folder", cause))?;
    falls_back("LD_LIBRARY_PATH", folder.path().as_os_str(), "ocl-icd-libopencl1")
}

fn with_no_driver_auto_uses_the_cpu_and_a_gpu_says_what_to_install() -> Result<()> {
    let folder = tempfile::tempdir().map_err(|cause| Error::io("a temporary folder", cause))?;
    falls_back("OCL_ICD_VENDORS", folder.path().as_os_str(), "Install")
}

fn with_a_broken_library_auto_uses_the_cpu_and_a_gpu_says_what_to_install() -> Result<()> {
    falls_back("OPENCL_DYLIB_PATH", "libm.so.6".as_ref(), "is broken")
}
