//! Applying a forest to one row, with no allocation.

use super::{FlatForest, Ordered, Slot};

/// The most keys that are worked out ahead of the walks.
const KEYS_ON_STACK: usize = 256;

/// The trees that are walked together, so that the processor overlaps their loads.
const TREES_AT_ONCE: usize = 8;

impl FlatForest {
    /// Adds each tree's leaf to `margins`, for a row whose features `value_of` gives.
    pub fn add_row<T: Ordered>(&self, value_of: impl Fn(usize) -> T, margins: &mut [f32]) {
        let key_of = |slot: &Slot| self.slots.key(slot, value_of(slot.feature as usize));
        let slots = self.slots.all();
        if slots.len() > KEYS_ON_STACK.min(self.steps) {
            // A row meets few of so many slots.
            return self.add_keys(|slot| key_of(&slots[slot]), margins);
        }
        let mut keys = [0; KEYS_ON_STACK];
        keys.iter_mut().zip(slots).for_each(|(key, slot)| *key = key_of(slot));
        self.add_keys(|slot| keys[slot % KEYS_ON_STACK], margins);
    }

    /// Adds each tree's leaf to `margins`, for a row whose keys `key_in` gives.
    pub fn add_keys(&self, key_in: impl Fn(usize) -> u32 + Copy, margins: &mut [f32]) {
        if self.has_sets { self.walk::<true>(key_in, margins) } else { self.walk::<false>(key_in, margins) }
    }

    fn walk<const SETS: bool>(&self, key_in: impl Fn(usize) -> u32 + Copy, margins: &mut [f32]) {
        let plain = self.has_plain_leaves();
        for trees in self.trees.chunks(TREES_AT_ONCE) {
            let mut at: [u32; TREES_AT_ONCE] = std::array::from_fn(|i| trees[i.min(trees.len() - 1)].root);
            for _ in 0..trees.iter().map(|tree| tree.depth).max().unwrap_or(0) {
                let mut moved = 0;
                for at in &mut at {
                    let next = self.next::<SETS>(*at, key_in);
                    (moved, *at) = (moved | (next ^ *at), next);
                }
                if moved == 0 {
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
