//! One decision tree, with the precision and the rules of the library that made it.

use std::ops::Range;

/// Which values a LightGBM split sends its default way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MissingKind {
    /// None: NaN is compared as zero.
    None,
    /// NaN and zero.
    Zero,
    /// NaN.
    Nan,
}

/// The question that a split asks of a value.
#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    /// XGBoost: left if the value, in single precision, is below this.
    Below(f32),
    /// XGBoost: right if the code is in this range of [`Tree::category_words`].
    RightIfAmong(Range<u32>),
    /// LightGBM: left if the value, in double precision, is at most this.
    AtMost(f64, MissingKind),
    /// LightGBM: left if the code is in this range of [`Tree::category_words`]. NaN goes right.
    LeftIfAmong(Range<u32>),
}

impl Test {
    /// The range of [`Tree::category_words`] that a categorical test looks in.
    pub fn set(&self) -> Option<&Range<u32>> {
        match self {
            Self::RightIfAmong(set) | Self::LeftIfAmong(set) => Some(set),
            Self::Below(_) | Self::AtMost(..) => None,
        }
    }
}

/// The decision at an inner node.
#[derive(Clone, Debug, PartialEq)]
pub struct Split {
    /// The column that is tested.
    pub feature: u32,
    /// The test.
    pub test: Test,
    /// Whether a missing value goes left.
    pub default_left: bool,
    /// The left and the right child, as indices of [`Tree::nodes`].
    pub children: [u32; 2],
    /// The loss that the split saved in training.
    pub gain: f64,
}

/// A node of a tree.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// `None` for a leaf.
    pub split: Option<Split>,
    /// The weight of the training rows that came here, as the maker's SHAP counts it.
    pub cover: f64,
}

/// A LightGBM leaf whose value is a linear function of some features.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LinearLeaf {
    /// The constant term.
    pub intercept: f64,
    /// Features and their coefficients. If one of them is NaN, the leaf has its plain value.
    pub terms: Vec<(u32, f64)>,
}

/// A binary tree whose root is node 0. Nodes that the root does not reach are leaves, kept for the
/// sake of the others' numbers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tree {
    /// The nodes.
    pub nodes: Vec<Node>,
    /// [`Tree::width`] numbers for each node: a leaf's values, or an inner node's weights, which no
    /// prediction uses. In an XGBoost model they are exact single-precision numbers.
    pub values: Vec<f64>,
    /// The category sets of all splits: code `c` is bit `c % 32` of word `c / 32` of a set.
    pub category_words: Vec<u32>,
    /// One for each node in a linear tree, and otherwise empty.
    pub linear: Vec<LinearLeaf>,
}

impl Tree {
    /// The number of outputs that a leaf adds to: 1, or all of the model's for vector leaves.
    pub fn width(&self) -> usize {
        self.values.len() / self.nodes.len()
    }

    /// The [`Tree::width`] numbers of one node.
    pub fn values_of(&self, node: usize) -> &[f64] {
        let width = self.width();
        &self.values[node * width..][..width]
    }

    /// The inner nodes' indices and splits, in order.
    pub fn splits(&self) -> impl Iterator<Item = (usize, &Split)> {
        self.nodes.iter().enumerate().filter_map(|(at, node)| Some((at, node.split.as_ref()?)))
    }

    /// The index and depth of each node that the root reaches: a node, its left side, then its right side.
    pub fn preorder(&self) -> impl Iterator<Item = (usize, usize)> {
        let mut waiting = vec![(0, 0)];
        std::iter::from_fn(move || {
            let (at, depth): (usize, usize) = waiting.pop()?;
            if let Some(Split { children: [left, right], .. }) = self.nodes[at].split {
                waiting.extend([(right as usize, depth + 1), (left as usize, depth + 1)]);
            }
            Some((at, depth))
        })
    }

    /// Each node's position among the nodes of its own kind, inner or leaf.
    pub(crate) fn ranks(&self) -> Vec<u32> {
        let mut counts = [0, 0];
        let rank = |node: &Node| {
            let count = &mut counts[usize::from(node.split.is_some())];
            *count += 1;
            *count - 1
        };
        self.nodes.iter().map(rank).collect()
    }

    /// The number of splits on the longest way from the root to a leaf.
    pub fn depth(&self) -> usize {
        self.preorder().map(|(_, depth)| depth).max().unwrap_or(0)
    }
}
