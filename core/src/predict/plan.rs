//! Some trees, flattened, with their copy on each backend that has been asked for them.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::backend::{Backend, Walker};
use crate::forest::flat::FlatForest;
use crate::forest::{Member, Model};
use crate::{Result, Work};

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
        Work {
            serial_seconds: 0.0,
            core_seconds: rows * (keys * 3e-9 + steps * 3e-10),
            gpu_seconds: 1e-4 + bytes * 6e-11 + rows * (keys * 3e-12 + steps * 1e-12),
        }
    }
}
