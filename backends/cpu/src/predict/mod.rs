//! Prediction.

use clboost_core::backend::Predicting;

use crate::Cpu;

impl Predicting for Cpu {}
