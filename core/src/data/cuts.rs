//! The boundaries between bins.

use std::ops::Range;

/// The most bins that a feature may have, and so the most categories. Two more symbols fit 16 bits.
pub const MAX_BINS: usize = 65_534;

/// The bins of every feature, numbered one feature after another.
///
/// A numeric bin holds the values from its own lower bound up to, but not including, the next bin's.
/// A feature's first bound is −∞, so every value has a bin, and "bin below `b`" is the same test as
/// "value below `lower_bound(b)`". A categorical feature has one bin for each code. Missing values have
/// no bin. A feature has at most [`MAX_BINS`] bins, and may have none.
#[derive(Clone, Debug, PartialEq)]
pub struct Cuts {
    offsets: Vec<u32>,
    lower_bounds: Vec<f32>,
    categorical: Vec<bool>,
}

impl Cuts {
    /// Cuts in which feature `f` has the bounds `lower_bounds[offsets[f]..offsets[f + 1]]`.
    pub fn new(offsets: Vec<u32>, lower_bounds: Vec<f32>, categorical: Vec<bool>) -> Self {
        Self { offsets, lower_bounds, categorical }
    }

    /// The number of features.
    pub fn features(&self) -> usize {
        self.categorical.len()
    }

    /// The number of bins of all features together.
    pub fn total_bins(&self) -> usize {
        self.lower_bounds.len()
    }

    /// Each feature's first bin, and then the total.
    pub fn offsets(&self) -> &[u32] {
        &self.offsets
    }

    /// A feature's bins among all.
    pub fn bins(&self, feature: usize) -> Range<usize> {
        self.offsets[feature] as usize..self.offsets[feature + 1] as usize
    }

    /// The lower bound of each of a feature's bins. For a categorical feature these are its codes.
    pub fn lower_bounds(&self, feature: usize) -> &[f32] {
        &self.lower_bounds[self.bins(feature)]
    }

    /// The lower bound of every bin.
    pub fn all_lower_bounds(&self) -> &[f32] {
        &self.lower_bounds
    }

    /// Whether a feature's bins are categories.
    pub fn is_categorical(&self, feature: usize) -> bool {
        self.categorical[feature]
    }

    /// The 32-bit words in a set that can hold the categories of any one feature.
    pub fn category_words(&self) -> usize {
        let categorical = (0..self.features()).filter(|&feature| self.categorical[feature]);
        categorical.map(|feature| self.bins(feature).len().div_ceil(32)).max().unwrap_or(0)
    }
}
