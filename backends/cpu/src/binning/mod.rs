//! Sketching and binning.

use clboost_core::backend::Binning;

use crate::Cpu;

impl Binning for Cpu {}
