//! Taking a whole block through a small tree, or the top of a large one, with vector instructions.
//!
//! The leaves are numbered from left to right, and each row holds the number of the first leaf that it can
//! still reach, in one byte. The splits are visited in preorder. A row is at a split just when it holds the
//! split's first leaf; if it goes right, it takes the first leaf of the right side. Every row meets every
//! split, but 64 rows take three instructions, and no address depends on the data.
//!
//! A split compares a *plane*, which has a byte for each row, with a bound. Narrow keys are planes as they
//! are. Wide keys and category sets need planes that are worked out from the keys.

use std::collections::HashMap;
use std::hint::select_unpredictable;
use std::ops::Range;

use clboost_core::forest::flat::{FlatForest, FlatTree};

use super::keys::{Key, Keys, LANES};

/// A byte for each row of a block.
pub(super) type Plane = [u8; LANES];

/// The levels of a complete tree whose leaves a byte can number.
const MOST_LEVELS: u32 = 8;
const MOST_LEAVES: usize = 1 << MOST_LEVELS;

/// Sweeping a block past one split takes about as long as walking this many rows past it.
const ROWS_PER_SPLIT: usize = 3;

/// Once this many planes are derived from the keys, further trees are walked.
const MOST_DERIVED: usize = 8192;

/// How a plane follows from a slot's keys.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Derived {
    /// The key less `start`, held to the range of a byte.
    Window { slot: usize, start: u32 },
    /// A bit for each of the eight keys from `start`.
    Bits { slot: usize, start: u32 },
}

#[derive(Clone, Copy)]
struct Step {
    /// An index into the narrow keys, followed by a plane for each set of the tree, and the derived planes.
    plane: u32,
    /// The greatest byte that goes left.
    bound: u8,
    /// The first leaf below the split.
    first: u8,
    /// The first leaf of its right side.
    right: u8,
}

/// Eight keys' part in a set. It leaves the set's plane nonzero for the rows that have one of `members`.
#[derive(Clone, Copy)]
struct Part {
    derived: u32,
    set: u8,
    members: u8,
    /// The bits of the set's plane to keep: none in its first part.
    keep: u8,
}

/// Where a tree's parts, steps and leaves lie.
#[derive(Clone)]
struct Place {
    parts: Range<usize>,
    steps: Range<usize>,
    first_leaf: usize,
    sets: u8,
    levels: u32,
    least_rows: usize,
}

/// The sweeps of those trees of a forest that gain from one.
#[derive(Default)]
pub(super) struct Sweeps {
    places: Vec<Option<Place>>,
    /// The number of planes that are narrow keys.
    narrow: usize,
    derived: Vec<Derived>,
    positions: HashMap<Derived, u32>,
    parts: Vec<Part>,
    steps: Vec<Step>,
    nodes: Vec<u32>,
    values: Vec<f32>,
}

/// Where a sweep has left the rows.
pub(super) struct Swept<'a> {
    /// Each row's index into `nodes` and `values`.
    pub exits: Plane,
    /// The levels that were swept: all, unless the tree is large.
    pub levels: u32,
    /// Flat nodes.
    pub nodes: &'a [u32; MOST_LEAVES],
    /// Their values, if [`FlatForest::has_plain_leaves`].
    pub values: &'a [f32; MOST_LEAVES],
}

impl Sweeps {
    /// Fewer rows than this are quicker walked.
    pub const LEAST_ROWS: usize = LANES / 5;

    pub fn new(forest: &FlatForest) -> Self {
        let narrow = if forest.slots().are_narrow() { forest.slots().all().len() } else { 0 };
        let mut sweeps = Self { narrow, ..Self::default() };
        sweeps.places = forest.trees().iter().map(|tree| sweeps.add_tree(forest, tree)).collect();
        // With this padding any byte is an index into any tree's leaves, and needs no check.
        sweeps.values = sweeps.nodes.iter().map(|&node| forest.values()[node as usize]).collect();
        sweeps.values.extend([0.0; MOST_LEAVES]);
        sweeps.nodes.extend([0; MOST_LEAVES]);
        sweeps
    }

    fn add_tree(&mut self, forest: &FlatForest, tree: &FlatTree) -> Option<Place> {
        let derived = self.derived.len();
        if derived >= MOST_DERIVED {
            return None;
        }
        let mut place = Place {
            parts: self.parts.len()..0,
            steps: self.steps.len()..0,
            first_leaf: self.nodes.len(),
            sets: 0,
            levels: if (tree.splits as usize) < MOST_LEAVES { tree.depth } else { MOST_LEVELS },
            least_rows: 0,
        };
        self.add_node(forest, tree.root, place.levels, &mut place);
        (place.parts.end, place.steps.end) = (self.parts.len(), self.steps.len());
        // A walk takes twice as long through a tree with sets.
        let walk = (place.steps.len() + 1).ilog2().max(1) << tree.has_sets;
        place.least_rows = ROWS_PER_SPLIT * (place.steps.len() + place.parts.len()) / walk as usize;
        if place.least_rows <= LANES {
            return Some(place);
        }
        self.parts.truncate(place.parts.start);
        self.steps.truncate(place.steps.start);
        self.nodes.truncate(place.first_leaf);
        for plane in self.derived.drain(derived..) {
            self.positions.remove(&plane);
        }
        None
    }

    /// Appends some levels of the subtree at `at`.
    fn add_node(&mut self, forest: &FlatForest, at: u32, levels: u32, place: &mut Place) {
        let left = forest.left_of(at);
        if left == at || levels == 0 {
            return self.nodes.push(at);
        }
        let (slot, mut sides) = (forest.slot_of(at), [left, left + 1]);
        let (plane, bound) = match (forest.set_of(at), forest.bound_of(at)) {
            (Some(words), _) => {
                // If all later keys go right, the keys that go left make the shorter list.
                let later = words[words.len() - 1];
                sides.rotate_left(later as usize % 2);
                self.add_set(slot, words.iter().map(|word| word ^ later), place.sets);
                place.sets += 1;
                (self.narrow + usize::from(place.sets - 1), 0)
            }
            (None, bound) if self.narrow > 0 => (slot, bound),
            (None, bound) => {
                let window = self.derive(Derived::Window { slot, start: bound / 255 * 255 });
                (MOST_LEAVES + window as usize, bound % 255)
            }
        };
        let (step, first) = (self.steps.len(), (self.nodes.len() - place.first_leaf) as u8);
        self.steps.push(Step { plane: plane as u32, bound: bound as u8, first, right: 0 });
        self.add_node(forest, sides[0], levels - 1, place);
        self.steps[step].right = (self.nodes.len() - place.first_leaf) as u8;
        self.add_node(forest, sides[1], levels - 1, place);
    }

    fn add_set(&mut self, slot: usize, words: impl Iterator<Item = u32>, set: u8) {
        let bytes = words.flat_map(u32::to_le_bytes).zip((0..).step_by(8));
        let mut used = bytes.filter(|&(members, _)| members != 0);
        let (first, mut keep) = (used.next().unwrap_or((0, 0)), 0);
        for (members, start) in std::iter::once(first).chain(used) {
            let derived = self.derive(Derived::Bits { slot, start });
            self.parts.push(Part { derived, set, members, keep });
            keep = u8::MAX;
        }
    }

    fn derive(&mut self, plane: Derived) -> u32 {
        *self.positions.entry(plane).or_insert_with(|| {
            self.derived.push(plane);
            self.derived.len() as u32 - 1
        })
    }

    /// Works out the planes that follow from a block with room for [`LANES`] rows.
    #[inline(always)]
    pub fn prepare<K: Key>(&self, keys: &Keys<'_, K>, planes: &mut Vec<Plane>) {
        if self.derived.is_empty() {
            return;
        }
        planes.resize(MOST_LEAVES + self.derived.len(), [0; LANES]);
        for (plane, &derived) in planes[MOST_LEAVES..].iter_mut().zip(&self.derived) {
            let (Derived::Window { slot, start } | Derived::Bits { slot, start }) = derived;
            let pairs = plane.iter_mut().zip(*keys.of_slot::<LANES>(slot));
            if matches!(derived, Derived::Window { .. }) {
                for (byte, key) in pairs {
                    *byte = key.into().saturating_sub(start).min(255) as u8;
                }
            } else {
                for (byte, key) in pairs {
                    *byte = (1u32 << key.into().wrapping_sub(start).min(8)) as u8;
                }
            }
        }
    }

    /// Sweeps a prepared block through a tree, if that is the quicker way for so many rows.
    #[inline(always)]
    pub fn sweep<K: Key>(&self, tree: usize, keys: &Keys<'_, K>, planes: &mut [Plane]) -> Option<Swept<'_>> {
        let place = self.places[tree].as_ref().filter(|place| keys.rows() >= place.least_rows)?;
        for &Part { derived, set, members, keep } in &self.parts[place.parts.clone()] {
            let (sets, all_derived) = planes.split_at_mut(MOST_LEAVES);
            let (found, bits) = (&mut sets[usize::from(set)], all_derived[derived as usize]);
            for (found, bits) in found.iter_mut().zip(bits) {
                *found = (*found & keep) | (bits & members);
            }
        }
        let (narrow, mut exits) = (keys.bytes(), [0; LANES]);
        for &Step { plane, bound, first, right } in &self.steps[place.steps.clone()] {
            let plane = plane as usize;
            let (all, at) = select_unpredictable(
                plane < self.narrow,
                (narrow, plane),
                (&*planes, plane.wrapping_sub(self.narrow)),
            );
            for (exit, &byte) in exits.iter_mut().zip(&all[at]) {
                *exit = select_unpredictable((*exit == first) & (byte > bound), right, *exit);
            }
        }
        let (nodes, values) = (&self.nodes[place.first_leaf..], &self.values[place.first_leaf..]);
        Some(Swept {
            exits,
            levels: place.levels,
            nodes: nodes.first_chunk()?,
            values: values.first_chunk()?,
        })
    }
}
