//! Tree growth.

use clboost_core::backend::Training;

use crate::OpenCl;

impl Training for OpenCl {}
