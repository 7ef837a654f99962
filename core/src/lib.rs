//! Everything in clboost that knows no device: data, models, formats and the boosting loop.
//!
//! Input is validated here, once, and every decision that shapes a model is made here. The loops over
//! rows belong to the implementations of [`backend`].

#![forbid(unsafe_code)]

pub mod backend;

pub mod data;

mod error;

pub mod explain;

pub mod forest;

pub mod format;

pub mod math;
pub mod memory;

mod placement;
pub use placement::{Placement, Work};

pub mod predict;

mod range;
pub use range::range_within;

pub mod table;

mod threads;
pub use threads::Threads;

pub mod train;

pub use error::{Error, Result};
