//! Gradients and metrics.

use clboost_core::backend::Scoring;

use crate::Cpu;

impl Scoring for Cpu {}
