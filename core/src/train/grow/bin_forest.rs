//! Trees over bins, as training applies them.

use bytemuck::{Pod, Zeroable};

use super::{NONE, NodeId};
use crate::data::Cuts;
use crate::forest::{Member, Test};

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

impl BinForest {
    /// These members as trees over bins, each with its weight. `None` if some split falls inside a bin,
    /// or the trees differ in width.
    pub fn of<'a>(members: impl IntoIterator<Item = &'a Member>, cuts: &Cuts) -> Option<Self> {
        let mut forest = Self::default();
        for member in members {
            let width = member.tree.width();
            if !forest.trees.is_empty() && width != forest.width || !member.tree.linear.is_empty() {
                return None;
            }
            forest.width = width;
            forest.push(member, cuts)?;
        }
        Some(forest)
    }

    fn push(&mut self, Member { tree, output, weight }: &Member, cuts: &Cuts) -> Option<()> {
        let root = self.nodes.len();
        self.trees.push(BinTree { root: root as NodeId, output: *output });
        let mut queue = vec![0];
        while let Some(&node) = queue.get(self.nodes.len() - root) {
            let Some(split) = &tree.nodes[node].split else {
                self.nodes.push(BinNode::leaf(self.values.len() as u32));
                let values = &tree.values[node * self.width..][..self.width];
                self.values.extend(values.iter().map(|&value| weight * value as f32));
                continue;
            };
            let bounds = cuts.lower_bounds(split.feature as usize);
            let bin = match (&split.test, cuts.is_categorical(split.feature as usize)) {
                (Test::Below(threshold), false) => {
                    let bin = bounds.partition_point(|bound| bound < threshold);
                    (*bounds.get(bin)? == *threshold).then_some(bin)?
                }
                (Test::RightIfAmong(words), true) => {
                    let set = &tree.category_words[words.start as usize..words.end as usize];
                    let last = set.iter().rposition(|&word| word != 0);
                    let needed = last.map_or(0, |last| 32 * last + set[last].ilog2() as usize + 1);
                    let start = (needed <= bounds.len()).then_some(self.categories.len())?;
                    self.categories.extend(set);
                    self.categories.resize(start + bounds.len().div_ceil(32), 0);
                    start
                }
                _ => return None,
            };
            let (default_left, left) = (split.default_left.into(), (root + queue.len()) as NodeId);
            self.nodes.push(BinNode { feature: split.feature, bin: bin as u32, default_left, left });
            queue.extend(split.children.map(|child| child as usize));
        }
        Some(())
    }
}
