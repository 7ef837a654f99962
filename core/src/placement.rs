//! Which backends do a job. Results never depend on the answer, only the time does.

use std::fmt::Debug;
use std::sync::Arc;

use crate::Result;
use crate::backend::Backend;

/// A rough forecast of a job, by which `auto` chooses between the CPU and a GPU.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    /// Seconds on one CPU core.
    pub core_seconds: f64,
    /// The part of those that more cores do not shorten.
    pub serial_seconds: f64,
    /// Seconds on a GPU that is already open, launches and transfers included.
    pub gpu_seconds: f64,
}

impl Work {
    /// Seconds on this many cores.
    pub fn cpu_seconds(&self, cores: usize) -> f64 {
        self.serial_seconds + (self.core_seconds - self.serial_seconds) / cores as f64
    }
}

/// Chooses backends. `clboost::Device` is the implementation that programs use.
pub trait Placement: Debug + Send + Sync {
    /// The backends that share this job: at least one.
    fn backends(&self, work: Work) -> Result<Vec<Arc<dyn Backend>>>;

    /// The CPU backend that looks after rows that do not fit their device. With none, they must fit.
    fn host(&self) -> Result<Option<Arc<dyn Backend>>> {
        Ok(None)
    }

    /// Asked on the calling thread between the stages of a long prediction, explanation or refit. An error
    /// ends that job.
    fn proceed(&self) -> Result<()> {
        Ok(())
    }
}

impl Placement for Arc<dyn Backend> {
    fn backends(&self, _work: Work) -> Result<Vec<Arc<dyn Backend>>> {
        Ok(vec![self.clone()])
    }
}

impl Placement for Vec<Arc<dyn Backend>> {
    fn backends(&self, _work: Work) -> Result<Vec<Arc<dyn Backend>>> {
        Ok(self.clone())
    }
}
