//! Sketching and binning.

use clboost_core::backend::Binning;

use crate::OpenCl;

impl Binning for OpenCl {}
