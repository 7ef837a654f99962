//! One step of growth: many nodes split at once, and the best splits of their children.

use bytemuck::{Pod, Zeroable};

use super::{BinNode, Sums};

/// A node's number among all nodes of a grove.
pub type NodeId = u32;

/// A place for one histogram, of all planes.
pub type Slot = u32;

/// No node, no feature or no mask.
pub const NONE: u32 = u32::MAX;

/// Where a child's histogram comes from.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Origin(u32);

impl Origin {
    /// Nowhere: the child is not searched, and will not be split.
    pub const ABSENT: Self = Self(0);
    /// From the child's rows. Whatever its slot held is lost.
    pub const BUILT: Self = Self(1);
    /// Its slot holds the parent's histogram, from which the built sibling's is taken away.
    pub const DERIVED: Self = Self(2);
}

/// One of the two nodes that a task makes.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Child {
    /// Where its histogram comes from.
    pub origin: Origin,
    /// Where its histogram goes.
    pub slot: Slot,
    /// The word of [`Step::masks`] where the set of features that it may use starts; [`NONE`] for all.
    pub mask: u32,
}

/// The split of one node; or a root, as the left child of nothing.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Task {
    /// The tree, within the grove.
    pub tree: u32,
    /// The node that is split; [`NONE`] for a root.
    pub parent: NodeId,
    /// Its test and its children's ids. For a root only `left`, the root's id, has meaning.
    pub node: BinNode,
    /// The left and the right child.
    pub children: [Child; 2],
}

/// Tasks that are done together. Child `side` of task `t` is *entry* `2 * t + side`.
#[derive(Clone, Debug, Default)]
pub struct Step {
    /// All roots, or all splits.
    pub tasks: Vec<Task>,
    /// The category sets of the tasks' tests.
    pub categories: Vec<u32>,
    /// The sums over all shards, by entry and then plane.
    pub totals: Vec<Sums>,
    /// The least and the greatest weight, by entry and then output.
    pub bounds: Vec<[f32; 2]>,
    /// Sets of features: feature `f` is bit `f % 32` of a set's word `f / 32`.
    pub masks: Vec<u32>,
    /// Whether a later step may derive from these children. If not, their slots may be left in any state.
    pub keep: bool,
}

/// A node's best split.
///
/// It has the greatest [`score`](super::Grove::score), and among equals the lowest feature and then the
/// first candidate. A feature of `n` bins has these candidates, in this order:
///
/// - Numeric: `bin` = 1 to `n` − 1 with missing values right; then, if the missing values' sums are not all
///   zero, `bin` = `n` − 1 down to 0 with missing values left.
/// - With fewer categories than `max_cat_to_onehot`: for each category, it alone goes right, first with
///   missing values left and then with them right.
/// - Otherwise the categories, empty ones too, are sorted by [`key`](super::Grove::category_key) and then
///   code, and `m` = min(`max_cat_threshold`, `n`) − 1. The first 1 to `m` go right, with missing values
///   left; then the last 1 to `m` go left, with missing values right.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Choice {
    /// The score.
    pub score: f32,
    /// The feature; [`NONE`] if every score is −∞, and then nothing else has meaning.
    pub feature: u32,
    /// For a numeric feature, the bins below this go left. Otherwise 0.
    pub bin: u32,
    /// 1 if missing values go left, otherwise 0.
    pub default_left: u32,
}

impl Choice {
    /// No split.
    pub const NONE: Self = Self { score: f32::NEG_INFINITY, feature: NONE, bin: 0, default_left: 0 };
}

/// The best split of each entry of a step. An absent child has [`Choice::NONE`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Found {
    /// One for each entry.
    pub choices: Vec<Choice>,
    /// The sums that go left, by entry and then plane.
    pub left: Vec<Sums>,
    /// For each entry, [`category_words`](crate::data::Cuts::category_words) words: the categories that go
    /// right. They have meaning only for a categorical split.
    pub categories: Vec<u32>,
}

/// Depth-wise growth in which no choice needs the host: every node with enough gain is split.
///
/// Nodes are numbered as if the trees were complete, level after level, so with `T` trees the children
/// of node `n` are `T + 2n` and `T + 2n + 1`. The trees have one output each and no monotone features.
#[derive(Clone, Debug)]
pub struct Levels {
    /// The depth of the deepest leaves.
    pub depth: u32,
    /// The features that may be used, by level and then tree, as in [`Step::masks`]. Empty for all.
    pub masks: Vec<u32>,
    /// Whether the leaves are added to the margins.
    pub update_margins: bool,
}
