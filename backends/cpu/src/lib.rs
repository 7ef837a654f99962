//! The CPU backend: the contract of [`clboost_core::backend`] with threads and SIMD.
//!
//! It holds loops and memory, never policy, and gives the same bits on any number of threads.

use clboost_core::backend::Backend;
use clboost_core::{Result, Threads};

mod binning;

mod explain;

mod huge;

mod predict;

mod room;

mod scores;

mod train;

/// The processor of this machine, as a backend.
#[derive(Clone, Debug)]
pub struct Cpu {
    threads: Threads,
    helpers: train::Helpers,
}

impl Cpu {
    /// A backend that works on `threads` threads; 0 means one for each core.
    pub fn new(threads: usize) -> Result<Self> {
        let threads = Threads::new(threads)?;
        Ok(Self { helpers: train::Helpers::new(threads.pool()), threads })
    }

    /// The threads on which all of this backend's work runs.
    pub fn pool(&self) -> &rayon::ThreadPool {
        self.threads.pool()
    }
}

impl Backend for Cpu {
    fn id(&self) -> String {
        "cpu".into()
    }
}
