//! Prediction.

use clboost_core::backend::Predicting;

use crate::OpenCl;

impl Predicting for OpenCl {}
