//! The OpenCL backend: the contract of [`clboost_core::backend`] on any OpenCL 1.2 device.

use clboost_core::backend::Backend;

mod binning;

mod explain;

mod predict;

mod scores;

mod train;

/// One OpenCL device, as a backend. Clones share its context, programs and memory pool.
#[derive(Clone, Debug)]
pub struct OpenCl {
    id: String,
}

impl Backend for OpenCl {
    fn id(&self) -> String {
        self.id.clone()
    }
}
