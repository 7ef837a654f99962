//! Applying a forest to one row, with no allocation.

use super::{FlatForest, Ordered, Slot};

/// The sizes of the two arrays for keys that are worked out ahead of the walks.
const FEW_KEYS: usize = 256;
const MANY_KEYS: usize = 4096;

/// The trees that are walked together, so that the processor overlaps their loads.
const TREES_AT_ONCE: usize = 8;

/// Below this depth, walks are checked for having all ended.
const LEVELS_UNCHECKED: u32 = 8;

impl FlatForest {
    /// Adds each tree's leaf to `margins`, for a row whose features `value_of` gives.
    pub fn add_row<T: Ordered>(&self, value_of: impl Fn(usize) -> T, margins: &mut [f32]) {
        let key_of = |slot: &Slot| self.slots.key(slot, value_of(slot.feature as usize));
        match self.slots.all() {
            slots if slots.len() > MANY_KEYS.min(2 * self.steps) => {
                // A row meets few of so many slots.
                self.add_keys(|slot| key_of(&slots[slot]), margins);
            }
            slots if slots.len() > FEW_KEYS => self.add_with_keys_on_stack::<MANY_KEYS>(key_of, margins),
            _ => self.add_with_keys_on_stack::<FEW_KEYS>(key_of, margins),
        }
    }

    #[inline(never)]
    fn add_with_keys_on_stack<const MOST: usize>(&self, key_of: impl Fn(&Slot) -> u32, margins: &mut [f32]) {
        let mut keys = [0; MOST];
        keys.iter_mut().zip(self.slots.all()).for_each(|(key, slot)| *key = key_of(slot));
        self.add_keys(|slot| keys[slot % MOST], margins);
    }

    /// Adds each tree's leaf to `margins`, for a row whose keys `key_in` gives.
    pub fn add_keys(&self, key_in: impl Fn(usize) -> u32 + Copy, margins: &mut [f32]) {
        match (self.slots.are_narrow(), self.has_sets) {
            (true, false) => self.walk::<true, false>(key_in, margins),
            (_, true) => self.walk::<false, true>(key_in, margins),
            (false, false) => self.walk::<false, false>(key_in, margins),
        }
    }

    #[inline(never)]
    fn walk<const NARROW: bool, const SETS: bool>(
        &self,
        key_in: impl Fn(usize) -> u32 + Copy,
        margins: &mut [f32],
    ) {
        let plain = self.has_plain_leaves();
        let slot_bits = if NARROW { Self::NARROW_SLOT_BITS } else { self.slot_bits };
        for trees in self.trees.chunks(TREES_AT_ONCE) {
            let (mut at, mut depth) = ([trees[0].root; TREES_AT_ONCE], 0);
            for (at, tree) in at.iter_mut().zip(trees) {
                (*at, depth) = (tree.root, depth.max(tree.depth));
            }
            for level in 0..depth {
                // Written out, so that the walks stay in registers.
                let [a, b, c, d, e, f, g, h] = at;
                macro_rules! steps {
                    ($($at:ident)*) => { [$(self.step::<SETS>(slot_bits, $at, key_in)),*] };
                }
                at = steps!(a b c d e f g h);
                let is_leaf = |&at: &u32| self.nodes[at as usize].child == at;
                if level >= LEVELS_UNCHECKED && at.iter().all(is_leaf) {
                    break;
                }
            }
            for (tree, leaf) in trees.iter().zip(at) {
                if plain {
                    margins[tree.output as usize] += self.values[leaf as usize];
                } else {
                    self.add_leaf(tree, leaf, key_in, margins);
                }
            }
        }
    }
}
