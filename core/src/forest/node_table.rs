//! A tree as rows for people to read: what dumps, plots and data frames are made from.

use super::{Model, Test};
use crate::{Error, Result};

/// What sends a value to a split's `yes` child.
#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    /// It is below this.
    Below(f64),
    /// It is at most this.
    AtMost(f64),
    /// Its code is one of these.
    Among(Vec<u32>),
}

/// The split of a [`NodeRow`].
#[derive(Clone, Debug, PartialEq)]
pub struct SplitRow {
    /// The column that is tested.
    pub feature: usize,
    /// The column's name, or `f` and its number.
    pub name: String,
    /// The question.
    pub condition: Condition,
    /// The node that follows if the condition holds.
    pub yes: usize,
    /// The node that follows if it does not.
    pub no: usize,
    /// The node that follows if the value is NaN.
    pub missing: usize,
    /// The loss that the split saved in training.
    pub gain: f64,
}

/// One node of a tree.
#[derive(Clone, Debug, PartialEq)]
pub struct NodeRow {
    /// Its index in [`Tree::nodes`](super::Tree::nodes).
    pub node: usize,
    /// The number of splits above it.
    pub depth: usize,
    /// The weight of the training rows that came to it.
    pub cover: f64,
    /// A leaf's values, before the tree's weight; an inner node's weights.
    pub values: Vec<f64>,
    /// `None` for a leaf.
    pub split: Option<SplitRow>,
}

impl Model {
    /// The nodes of the tree that is `index`-th of [`Model::members`]: a node, its left side, then its right.
    pub fn node_table(&self, index: usize) -> Result<Vec<NodeRow>> {
        let Some(tree) = self.members().get(index).map(|member| &member.tree) else {
            let trees = self.members().len();
            return Err(Error::Model(format!(
                "there is no tree {index}: the model has {trees}, counted from 0"
            )));
        };
        let row = |(node, depth): (usize, usize)| {
            let split = tree.nodes[node].split.as_ref().map(|split| {
                let [left, right] = split.children.map(|child| child as usize);
                let (condition, yes, no) = match &split.test {
                    Test::Below(threshold) => (Condition::Below((*threshold).into()), left, right),
                    Test::AtMost(threshold, _) => (Condition::AtMost(*threshold), left, right),
                    Test::LeftIfAmong(set) => (Condition::Among(tree.categories(set).collect()), left, right),
                    Test::RightIfAmong(set) => {
                        (Condition::Among(tree.categories(set).collect()), right, left)
                    }
                };
                let feature = split.feature as usize;
                let name = self.schema().label(feature);
                let missing = if tree.goes_left(split, f64::NAN) { left } else { right };
                SplitRow { feature, name, condition, yes, no, missing, gain: split.gain }
            });
            NodeRow {
                node,
                depth,
                cover: tree.nodes[node].cover,
                values: tree.values_of(node).to_vec(),
                split,
            }
        };
        Ok(tree.preorder().map(row).collect())
    }
}
