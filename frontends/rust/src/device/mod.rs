//! Choosing where to compute.

mod info;
pub use info::{DeviceInfo, DeviceKind, devices};

mod name;

#[cfg_attr(not(feature = "opencl"), path = "without_opencl.rs")]
mod opencl;
pub use opencl::check_opencl;

use std::fmt::{self, Display};
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use clboost_core::backend::Backend;
use clboost_core::{Error, Placement, Result, Threads, Work};
use clboost_cpu::Cpu;

use name::Name;

/// Where to compute. Results never depend on it; only the time does. Clones are cheap.
///
/// | String | Meaning |
/// |---|---|
/// | `auto` | The CPU or the best GPU, whichever should finish each job sooner. |
/// | `cpu` | The CPU backend, which needs no OpenCL. |
/// | `gpu`, `gpu:N` | The best GPU of any vendor, or the N-th best. `cuda` and `sycl:gpu` mean the same. |
/// | `opencl`, `opencl:N` | The best OpenCL device of any type, or the N-th best. `sycl` means the same. |
/// | `sycl:cpu` | An OpenCL driver for the CPU. |
/// | `gpu:0,gpu:1` | Several devices, which share the rows. One may be named more than once. |
///
/// ```
/// use clboost::Device;
///
/// let device = Device::open("gpu").unwrap_or_else(|_| Device::auto()).with_threads(4);
/// # assert!(Device::open("tpu").is_err());
/// ```
#[derive(Clone, Debug)]
pub struct Device {
    /// `None` for `auto`.
    named: Option<Arc<[Member]>>,
    threads: usize,
    cpu: Arc<OnceLock<Arc<dyn Backend>>>,
}

#[derive(Debug)]
enum Member {
    Cpu,
    OpenCl(Arc<dyn Backend>),
}

impl Device {
    /// The quickest device for each job. It loads no driver until that would pay, and uses the CPU where
    /// OpenCL is absent or broken.
    pub fn auto() -> Self {
        Self { named: None, threads: Threads::cores(), cpu: Arc::default() }
    }

    /// The devices that `text` names, or an error if any of them cannot be used.
    pub fn open(text: &str) -> Result<Self> {
        let Some(names) = name::parse(text)? else { return Ok(Self::auto()) };
        let open = |(word, name)| match name {
            Name::Cpu => Ok(Member::Cpu),
            Name::OpenCl(request) => opencl::open(word, request).map(Member::OpenCl),
        };
        Ok(Self { named: Some(names.into_iter().map(open).collect::<Result<_>>()?), ..Self::auto() })
    }

    /// The same devices, with the CPU backend on at most this many threads; 0 means one for each core.
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        let threads = if threads == 0 { Threads::cores() } else { threads.min(Threads::cores()) };
        Self { threads, cpu: Arc::default(), ..self }
    }

    fn cpu(&self) -> Result<Arc<dyn Backend>> {
        if let Some(cpu) = self.cpu.get() {
            return Ok(cpu.clone());
        }
        let cpu = Arc::new(Cpu::new(self.threads)?);
        Ok(self.cpu.get_or_init(|| cpu).clone())
    }
}

impl Placement for Device {
    fn backends(&self, work: Work) -> Result<Vec<Arc<dyn Backend>>> {
        let Some(members) = &self.named else {
            let gpu = opencl::quicker_gpu(work.cpu_seconds(self.threads), work.gpu_seconds);
            return Ok(vec![gpu.map_or_else(|| self.cpu(), Ok)?]);
        };
        let backend = |member: &Member| match member {
            Member::Cpu => self.cpu(),
            Member::OpenCl(backend) => Ok(backend.clone()),
        };
        members.iter().map(backend).collect()
    }

    fn host(&self) -> Result<Option<Arc<dyn Backend>>> {
        self.cpu().map(Some)
    }
}

impl Default for Device {
    fn default() -> Self {
        Self::auto()
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::open(text)
    }
}

/// A string that opens the same devices.
impl Display for Device {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(members) = &self.named else { return out.write_str("auto") };
        let id = |member: &Member| match member {
            Member::Cpu => "cpu".into(),
            Member::OpenCl(backend) => backend.id(),
        };
        out.write_str(&members.iter().map(id).collect::<Vec<_>>().join(","))
    }
}
