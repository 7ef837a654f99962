//! The OpenCL backend: the contract of [`clboost_core::backend`] on any OpenCL 1.2 device.

mod binning;
pub use binning::DevicePage;

mod explain;

pub mod predict;

pub mod runtime;
pub use runtime::OpenCl;

mod scores;

mod train;

mod transform;
