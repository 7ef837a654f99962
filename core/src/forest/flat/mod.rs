//! Trees in the form in which they are applied.
//!
//! Applying a [`FlatForest`] has two stages. First each [`Slot`] turns one feature's value into a small
//! integer, its *key*: the number of the slot's thresholds that lie below the value. Then the trees are
//! walked over the keys. The makers' rules for ties, precision, missing values, zeros and category codes
//! all go into the slots, so a walk compares integers and is the same for every model.

mod build;

mod order;
pub use order::Ordered;

mod row;

mod slot;
pub use slot::{Slot, SlotKind, Slots};

mod survey;

use std::hint::select_unpredictable;

use bytemuck::{Pod, Zeroable};

/// A node. Its children lie side by side, and a leaf is its own left child and sends every row there.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct FlatNode {
    /// The slot in the low [`FlatForest::slot_bits`], and above it the greatest key that goes left.
    pub test: u32,
    /// The index of the left child, with [`FlatNode::SET`] if the split is categorical.
    pub child: u32,
}

impl FlatNode {
    /// Marks a categorical split. The nodes after its children are then 32-bit words with a bit for each
    /// key that goes right. `test` has the index of the last word, which stands for all later words too.
    pub const SET: u32 = 1 << 31;
}

/// Where a tree lies in a [`FlatForest`]. Its nodes are in breadth-first order.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct FlatTree {
    /// The index of its root.
    pub root: u32,
    /// The depth of its deepest leaf.
    pub depth: u32,
    /// The depth of its shallowest leaf.
    pub least_depth: u32,
    /// The number of its splits.
    pub splits: u32,
    /// 1 if one of them is categorical, otherwise 0.
    pub has_sets: u32,
    /// The first output that it adds to.
    pub output: u32,
    /// The number of outputs that it adds to.
    pub width: u32,
    /// Where its nodes' values start in [`FlatForest::values`]; `root`, if all trees have a width of 1.
    pub first_value: u32,
}

/// A constant, or the coefficient of a feature, in a linear leaf.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Term {
    /// The constant or the coefficient.
    pub factor: f64,
    /// The [`SlotKind::HighWord`] of the feature, which its [`SlotKind::LowWord`] follows.
    pub slot: u64,
}

/// The linear leaves of a forest.
#[derive(Clone, Debug)]
pub struct LinearLeaves {
    /// Node `n` has the terms `starts[n]..starts[n + 1]`: none, or its constant and then its features.
    pub starts: Vec<u32>,
    /// The terms of all leaves.
    pub terms: Vec<Term>,
}

/// Some trees of a model, flattened.
#[derive(Debug)]
pub struct FlatForest {
    slots: Slots,
    slot_bits: u32,
    nodes: Vec<FlatNode>,
    trees: Vec<FlatTree>,
    values: Vec<f32>,
    leaf_numbers: Vec<f32>,
    linear: Option<LinearLeaves>,
    outputs: usize,
    steps: usize,
    has_sets: bool,
}

impl FlatForest {
    /// The [`FlatForest::slot_bits`] of a forest whose keys are bytes.
    pub const NARROW_SLOT_BITS: u32 = 24;

    /// What turns a row into keys.
    pub fn slots(&self) -> &Slots {
        &self.slots
    }

    /// The number of bits of [`FlatNode::test`] that hold the slot.
    pub fn slot_bits(&self) -> u32 {
        self.slot_bits
    }

    /// The nodes of all trees.
    #[inline(always)]
    pub fn nodes(&self) -> &[FlatNode] {
        &self.nodes
    }

    /// The trees, in the order in which they are added up.
    pub fn trees(&self) -> &[FlatTree] {
        &self.trees
    }

    /// [`FlatTree::width`] numbers for each node: a leaf's values times its tree's weight.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// For each node that is a leaf, the number by which its maker reports it.
    pub fn leaf_numbers(&self) -> &[f32] {
        &self.leaf_numbers
    }

    /// The linear leaves, if there are any.
    pub fn linear(&self) -> Option<&LinearLeaves> {
        self.linear.as_ref()
    }

    /// The number of margins for each row.
    pub fn outputs(&self) -> usize {
        self.outputs
    }

    /// About how many splits a row passes in all the trees.
    pub fn steps(&self) -> usize {
        self.steps
    }

    /// Whether any split is categorical.
    pub fn has_sets(&self) -> bool {
        self.has_sets
    }

    /// Whether each leaf is one constant, so that node `n` has the value `values()[n]`.
    pub fn has_plain_leaves(&self) -> bool {
        self.linear.is_none() && self.values.len() == self.nodes.len()
    }

    /// The slot that a split reads; 0 for a leaf.
    #[inline(always)]
    pub fn slot_of(&self, at: u32) -> usize {
        (self.nodes[at as usize].test & ((1 << self.slot_bits) - 1)) as usize
    }

    /// The greatest key that a numeric split sends left.
    pub fn bound_of(&self, at: u32) -> u32 {
        self.nodes[at as usize].test >> self.slot_bits
    }

    /// A split's left child, which its right child follows; `at` itself for a leaf.
    pub fn left_of(&self, at: u32) -> u32 {
        self.nodes[at as usize].child & !FlatNode::SET
    }

    /// The words of a categorical split: see [`FlatNode::SET`].
    pub fn set_of(&self, at: u32) -> Option<&[u32]> {
        let after = &self.nodes[self.left_of(at) as usize..];
        let words = || &bytemuck::cast_slice(&after[2..])[..=self.bound_of(at) as usize];
        (self.nodes[at as usize].child & FlatNode::SET != 0).then(words)
    }

    /// The node to which a row goes from the node `at`, given its key in each slot. `SETS` may be false
    /// for a tree with no categorical split.
    #[inline(always)]
    pub fn next<const SETS: bool>(&self, at: u32, key_in: impl Fn(usize) -> u32) -> u32 {
        self.step::<SETS>(self.slot_bits, at, key_in)
    }

    /// [`FlatForest::next`], for a caller that can make `slot_bits` a constant.
    #[inline(always)]
    fn step<const SETS: bool>(&self, slot_bits: u32, at: u32, key_in: impl Fn(usize) -> u32) -> u32 {
        let FlatNode { test, child } = self.nodes[at as usize];
        let key = key_in((test & ((1 << slot_bits) - 1)) as usize);
        // The shift cuts a key short, so that none at all passes a leaf's test.
        let above = u32::from(key << slot_bits > test);
        if !SETS {
            return child + above;
        }
        // Reads a word for either kind of split, since a branch here would be hard to foresee.
        let (left, is_set) = (child & !FlatNode::SET, child & FlatNode::SET != 0);
        let word = select_unpredictable(is_set, 2 * left + 4 + (key / 32).min(test >> slot_bits), 0);
        let bit = bytemuck::cast_slice::<_, u32>(&self.nodes)[word as usize] >> (key % 32) & 1;
        left + select_unpredictable(is_set, bit, above)
    }

    /// Adds the values of `leaf`, a node of `tree`, to a row's margins.
    #[inline(always)]
    pub fn add_leaf(&self, tree: &FlatTree, leaf: u32, key_in: impl Fn(usize) -> u32, margins: &mut [f32]) {
        let width = tree.width as usize;
        let values = &self.values[tree.first_value as usize + (leaf - tree.root) as usize * width..][..width];
        let margins = &mut margins[tree.output as usize..][..width];
        match self.linear.as_ref().and_then(|linear| linear.value(leaf as usize, key_in)) {
            Some(value) => margins[0] += value,
            None => margins.iter_mut().zip(values).for_each(|(margin, value)| *margin += value),
        }
    }
}

impl LinearLeaves {
    /// The leaf's function of a row, unless it has none or the row lacks one of its features.
    #[inline(always)]
    fn value(&self, leaf: usize, key_in: impl Fn(usize) -> u32) -> Option<f32> {
        let (constant, terms) =
            self.terms[self.starts[leaf] as usize..self.starts[leaf + 1] as usize].split_first()?;
        let mut sum = constant.factor;
        for term in terms {
            let [high, low] = [0, 1].map(|half| u64::from(key_in(term.slot as usize + half)));
            let value = f64::from_bits(high << 32 | low);
            if value.is_nan() {
                return None;
            }
            sum += term.factor * value;
        }
        Some(sum as f32)
    }
}
