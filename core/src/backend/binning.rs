//! Finding cuts, and binning rows.

use std::any::Any;
use std::sync::Arc;

use crate::data::Cuts;

/// Turns feature values into symbols.
pub trait Binning {}

/// Binned rows, in the memory of the backend that made them.
pub trait Bins: Any + Send + Sync {
    /// The number of rows.
    fn rows(&self) -> usize;

    /// The bins that the symbols stand for.
    fn cuts(&self) -> &Arc<Cuts>;
}
