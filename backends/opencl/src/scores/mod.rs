//! Gradients and metrics.

use clboost_core::backend::Scoring;

use crate::OpenCl;

impl Scoring for OpenCl {}
