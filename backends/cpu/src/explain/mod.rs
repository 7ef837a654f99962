//! SHAP values.

use clboost_core::backend::Explaining;

use crate::Cpu;

impl Explaining for Cpu {}
