//! One module for each command: its flags, and what it does with them.

pub mod convert;
pub mod devices;
pub mod eval;
pub mod inspect;
pub mod predict;
pub mod refit;
pub mod train;
