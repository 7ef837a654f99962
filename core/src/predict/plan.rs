//! Some trees, flattened, with their copy on each backend that has been asked for them.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::backend::{Backend, Walker};
use crate::forest::flat::FlatForest;
use crate::forest::{Member, Model};
use crate::{Result, Work};

// Measured on an H100 and its host's Xeon.
const KEY_SECONDS: f64 = 2e-9;
const WALKED_STEP_SECONDS: f64 = 2.5e-9;
const SWEPT_STEP_SECONDS: f64 = 6e-10;
const BLOCK_ROWS: f64 = 256.0;
const GPU_CALL_SECONDS: f64 = 6e-5;
const GPU_BYTES_A_SECOND: f64 = 3e10;
const GPU_KEY_SECONDS: f64 = 2e-12;

/// The walker of one backend.
type Loaded = (Weak<dyn Backend>, Arc<dyn Walker>);

pub(super) struct Plan {
    pub forest: Arc<FlatForest>,
    walkers: Mutex<Vec<Loaded>>,
}

impl Plan {
    pub fn new(model: &Model, members: &[Member]) -> Result<Self> {
        Ok(Self { forest: Arc::new(FlatForest::new(model, members)?), walkers: Mutex::default() })
    }

    /// The forest on `backend`, which gets it on first use.
    pub fn walker(&self, backend: &Arc<dyn Backend>) -> Result<Arc<dyn Walker>> {
        let (mut walkers, wanted) = (self.walkers.lock(), Arc::downgrade(backend));
        if let Some((_, walker)) = walkers.iter().find(|(owner, _)| owner.ptr_eq(&wanted)) {
            return Ok(walker.clone());
        }
        let walker = backend.walker(&self.forest)?;
        walkers.retain(|(owner, _)| owner.strong_count() > 0);
        walkers.push((wanted, walker.clone()));
        Ok(walker)
    }

    /// The cost of `rows` rows, for which `bytes` would cross to a GPU and back.
    pub fn work(&self, rows: usize, bytes: usize) -> Work {
        let (rows, bytes) = (rows as f64, bytes as f64);
        let (keys, steps) = (self.forest.slots().all().len() as f64, self.forest.steps() as f64);
        // One block of rows stays on one core, however many there are.
        let serial_seconds = steps * (rows * WALKED_STEP_SECONDS).min(BLOCK_ROWS * SWEPT_STEP_SECONDS);
        let kernel_seconds = rows * (keys + steps / 4.0) * GPU_KEY_SECONDS;
        Work {
            serial_seconds,
            core_seconds: serial_seconds + rows * (keys * KEY_SECONDS + steps * SWEPT_STEP_SECONDS),
            gpu_seconds: GPU_CALL_SECONDS + bytes / GPU_BYTES_A_SECOND + kernel_seconds,
        }
    }
}
