//! Tree growth.

use clboost_core::backend::Training;

use crate::Cpu;

impl Training for Cpu {}
