//! Binned rows in host memory.

use std::sync::Arc;

use super::{Aligned, Cuts, DenseLayout};
use crate::backend::Bins;

/// The symbols of a page, in one of the two forms of [`super::Layout`].
#[derive(Clone, Debug, PartialEq)]
pub enum Symbols {
    /// Row `r` is `bytes[r * stride..][..stride]`.
    Dense {
        /// Where each feature lies in a row.
        layout: Arc<DenseLayout>,
        /// The rows.
        bytes: Aligned,
    },
    /// Row `r` is `bins[offsets[r]..offsets[r + 1]]`.
    Sparse {
        /// Where each row starts, and then the total.
        offsets: Vec<u64>,
        /// The bins of the present values, numbered among all bins, rising within a row.
        bins: Vec<u32>,
    },
}

/// Some consecutive binned rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Page {
    /// The number of the first row in the whole data set.
    pub base_row: u64,
    /// The number of rows.
    pub rows: usize,
    /// The bins that the symbols stand for.
    pub cuts: Arc<Cuts>,
    /// The symbols.
    pub symbols: Symbols,
}

impl Bins for Page {
    fn rows(&self) -> usize {
        self.rows
    }

    fn cuts(&self) -> &Arc<Cuts> {
        &self.cuts
    }
}
