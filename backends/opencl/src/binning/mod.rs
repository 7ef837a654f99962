//! Sketching and binning.

use clboost_core::backend::Binning;

use crate::OpenCl;

mod page;
pub use page::DevicePage;

impl Binning for OpenCl {}
