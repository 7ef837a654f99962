//! SHAP values.

use clboost_core::backend::Explaining;

use crate::OpenCl;

impl Explaining for OpenCl {}
