//! A tree seen together with its flat form.

use crate::forest::Tree;
use crate::forest::flat::{FlatForest, FlatNode};

/// A tree beside its flat form, whose nodes have other indices.
pub(super) struct TreeView<'a> {
    pub tree: &'a Tree,
    pub root: u32,
    pub forest: &'a FlatForest,
    pub slot_features: &'a [u32],
}

impl TreeView<'_> {
    /// The left and right child of a split, each by its index in the tree and among the flat nodes.
    pub fn children(&self, at: u32, node: u32) -> [(u32, u32); 2] {
        let [left, right] =
            self.tree.nodes[at as usize].split.as_ref().map_or([at; 2], |split| split.children);
        let flat = self.forest.nodes()[node as usize].child & !FlatNode::SET;
        [(left, flat), (right, flat + 1)]
    }

    pub fn feature(&self, node: u32) -> usize {
        self.slot_features[self.forest.slot_of(node)] as usize
    }

    /// The first sibling's part of their cover. Where no row came, it is a half.
    pub fn share(&self, siblings: [u32; 2]) -> f64 {
        let [first, second] = siblings.map(|at| self.tree.nodes[at as usize].cover.max(0.0));
        Some(first / (first + second)).filter(|share| share.is_finite()).unwrap_or(0.5)
    }

    /// Every node by both its indices, with parents before their children.
    pub fn nodes(&self) -> Vec<(u32, u32)> {
        let mut nodes = Vec::with_capacity(self.tree.nodes.len());
        nodes.push((0, self.root));
        for next in 0.. {
            let Some(&(at, node)) = nodes.get(next) else { break };
            if self.tree.nodes[at as usize].split.is_some() {
                nodes.extend(self.children(at, node));
            }
        }
        nodes
    }

    /// The mean leaf below each of the tree's nodes, for one of its outputs.
    pub fn means(&self, nodes: &[(u32, u32)], slot: usize, weight: f32) -> Vec<f64> {
        let (mut means, width) = (vec![0.0; self.tree.nodes.len()], self.tree.width());
        for at in nodes.iter().rev().map(|node| node.0 as usize) {
            means[at] = match &self.tree.nodes[at].split {
                None => f64::from(weight) * self.tree.values[at * width + slot],
                Some(split) => {
                    let [left, right] = split.children.map(|child| means[child as usize]);
                    right + self.share(split.children) * (left - right)
                }
            };
        }
        means
    }
}
