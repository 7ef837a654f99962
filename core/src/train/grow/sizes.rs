//! How large a tree can get while it grows.

use super::stepper::MAX_NODES_PER_LEAF;
use crate::train::{MultiStrategy, Params};

/// More slots than this save nothing: steps of half as many tasks already fill any device.
pub(super) const MAX_SLOTS: usize = 1 << 15;

/// The sizes of one tree.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TreeSizes {
    /// Its outputs.
    pub width: usize,
    /// The planes of its histograms.
    pub planes: usize,
    /// A bound on the nodes that it grows.
    pub nodes: usize,
    /// The slots with which it seldom has to drop a histogram.
    pub slots: usize,
}

impl TreeSizes {
    /// For a model of this many outputs, on this many rows.
    pub fn of(params: &Params, outputs: usize, rows: usize) -> Self {
        let width = if params.multi_strategy == MultiStrategy::MultiOutputTree { outputs } else { 1 };
        let leaves = (params.max_leaves > 0).then_some(params.max_leaves as usize);
        let by_depth = if (1..31).contains(&params.max_depth) { 2 << params.max_depth } else { usize::MAX };
        // A complete tree's numbering does not shrink with few rows.
        let by_rows = if by_depth <= 4 * MAX_SLOTS { usize::MAX } else { 2 * rows };
        let nodes =
            by_depth.min(by_rows).min(leaves.map_or(usize::MAX, |leaves| MAX_NODES_PER_LEAF * leaves));
        Self {
            width,
            planes: width + usize::from(params.min_data_in_leaf > 1),
            nodes,
            slots: (nodes / 4).min(leaves.map_or(MAX_SLOTS, |leaves| leaves * 2)).clamp(2, MAX_SLOTS),
        }
    }
}
