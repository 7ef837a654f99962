//! Trees over bins, as training applies them.

use bytemuck::{Pod, Zeroable};

use super::{NONE, NodeId};
use crate::data::Cuts;

/// A test on a bin, or a leaf.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct BinNode {
    /// The feature; [`NONE`] for a leaf.
    pub feature: u32,
    /// For a numeric feature, the bins below this go left. For a categorical one, the word where the set
    /// of categories that go right starts; the set has a bit for each of the feature's bins.
    pub bin: u32,
    /// 1 if missing values go left, otherwise 0.
    pub default_left: u32,
    /// The left child, which the right one follows. For a leaf, the index of its first value.
    pub left: NodeId,
}

impl BinNode {
    /// A leaf whose values start at `value`.
    pub fn leaf(value: u32) -> Self {
        Self { feature: NONE, bin: 0, default_left: 0, left: value }
    }

    /// Whether a row with this symbol for the node's feature goes right.
    #[inline]
    pub fn goes_right(&self, symbol: u32, cuts: &Cuts, categories: &[u32]) -> bool {
        let bins = cuts.bins(self.feature as usize).len() as u32;
        if symbol == bins {
            self.default_left == 0
        } else if cuts.is_categorical(self.feature as usize) {
            symbol < bins && categories[(self.bin + symbol / 32) as usize] >> (symbol % 32) & 1 == 1
        } else {
            symbol >= self.bin
        }
    }
}

/// One tree of a [`BinForest`].
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct BinTree {
    /// Its root.
    pub root: NodeId,
    /// The first output that it adds to.
    pub output: u32,
}

/// Trees whose nodes share one numbering.
#[derive(Clone, Debug, Default)]
pub struct BinForest {
    /// The trees, in the order in which they are added.
    pub trees: Vec<BinTree>,
    /// The nodes.
    pub nodes: Vec<BinNode>,
    /// The category sets.
    pub categories: Vec<u32>,
    /// The leaves' values, already multiplied by their trees' weights.
    pub values: Vec<f32>,
    /// The values in each leaf.
    pub width: usize,
}
