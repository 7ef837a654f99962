//! Taking a whole block through a small tree with vector instructions.
//!
//! The leaves are numbered from left to right, and each row holds the number of the first leaf that it can
//! still reach, in one byte. The splits are visited in preorder. A row is at a split just when it holds the
//! split's first leaf; if it goes right, it takes the first leaf of the right side. Every row meets every
//! split, but 64 rows take three instructions, and no address depends on the data.

use clboost_core::forest::flat::{FlatForest, FlatTree};

use super::keys::LANES;

/// The leaves that a byte can number.
const MOST_LEAVES: usize = 256;

/// Sweeping a block past one split takes about as long as walking this many rows past it.
const ROWS_PER_SPLIT: usize = 2;

#[derive(Clone, Copy)]
struct Step {
    slot: u32,
    /// The greatest key that goes left.
    bound: u8,
    /// The first leaf below the split.
    first: u8,
    /// The first leaf of its right side.
    right: u8,
}

/// Where a tree's steps and leaves lie.
#[derive(Clone, Copy)]
struct Place {
    first_step: usize,
    steps: usize,
    first_leaf: usize,
    least_rows: usize,
}

/// The sweeps of those trees of a forest that have one.
#[derive(Default)]
pub(super) struct Sweeps {
    places: Vec<Option<Place>>,
    steps: Vec<Step>,
    nodes: Vec<u32>,
    values: Vec<f32>,
}

/// The sweep of one tree.
pub(super) struct Sweep<'a> {
    steps: &'a [Step],
    /// The flat node of each leaf.
    pub nodes: &'a [u32; MOST_LEAVES],
    /// The value of each leaf, if [`FlatForest::has_plain_leaves`].
    pub values: &'a [f32; MOST_LEAVES],
}

/// The fewest rows for which a sweep of this tree is quicker than a walk, if it can be swept.
fn least_rows(tree: &FlatTree) -> Option<usize> {
    let splits = tree.splits as usize;
    let rows = ROWS_PER_SPLIT * splits / (splits + 1).ilog2().max(1) as usize;
    (tree.has_sets == 0 && splits < MOST_LEAVES).then_some(rows.max(LANES / 8))
}

impl Sweeps {
    /// Whether a good part of the trees are quicker swept, in a batch of `rows`.
    pub fn suit(forest: &FlatForest, rows: usize) -> bool {
        let gains = |tree: &&FlatTree| least_rows(tree).is_some_and(|least| rows >= least);
        rows >= LANES / 8
            && forest.slots().are_narrow()
            && 4 * forest.trees().iter().filter(gains).count() > forest.trees().len()
    }

    pub fn new(forest: &FlatForest) -> Self {
        let mut sweeps = Self::default();
        for tree in forest.trees() {
            let place = least_rows(tree).map(|least_rows| {
                let (first_step, first_leaf) = (sweeps.steps.len(), sweeps.nodes.len());
                sweeps.add(forest, tree.root, first_leaf);
                Place { first_step, steps: tree.splits as usize, first_leaf, least_rows }
            });
            sweeps.places.push(place);
        }
        // With this padding any byte is an index into any tree's leaves, and needs no check.
        sweeps.nodes.extend([0; MOST_LEAVES]);
        sweeps.values = sweeps.nodes.iter().map(|&node| forest.values()[node as usize]).collect();
        sweeps
    }

    /// Appends the subtree at `at`, of the tree whose leaves start at `first_leaf`.
    fn add(&mut self, forest: &FlatForest, at: u32, first_leaf: usize) {
        let node = forest.nodes()[at as usize];
        if node.child == at {
            return self.nodes.push(at);
        }
        let (step, first) = (self.steps.len(), (self.nodes.len() - first_leaf) as u8);
        let bits = FlatForest::NARROW_SLOT_BITS;
        self.steps.push(Step {
            slot: node.test % (1 << bits),
            bound: (node.test >> bits) as u8,
            first,
            right: 0,
        });
        self.add(forest, node.child, first_leaf);
        self.steps[step].right = (self.nodes.len() - first_leaf) as u8;
        self.add(forest, node.child + 1, first_leaf);
    }

    /// The sweep of a tree, if that is the quicker way for this many rows.
    #[inline(always)]
    pub fn of(&self, tree: usize, rows: usize) -> Option<Sweep<'_>> {
        let place = self.places[tree].filter(|place| rows >= place.least_rows)?;
        Some(Sweep {
            steps: &self.steps[place.first_step..][..place.steps],
            nodes: self.nodes[place.first_leaf..].first_chunk()?,
            values: self.values[place.first_leaf..].first_chunk()?,
        })
    }
}

impl Sweep<'_> {
    /// The number of each row's leaf, given each slot's keys.
    #[inline(always)]
    pub fn exits(&self, keys: &[[u8; LANES]]) -> [u8; LANES] {
        let mut exits = [0; LANES];
        for step in self.steps {
            for (exit, &key) in exits.iter_mut().zip(&keys[step.slot as usize]) {
                *exit = if (*exit == step.first) & (key > step.bound) { step.right } else { *exit };
            }
        }
        exits
    }
}
