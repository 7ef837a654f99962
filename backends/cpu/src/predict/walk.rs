//! Walking a block of rows down one tree of any size, a level at a time, with no branch on the data.

use clboost_core::forest::flat::{FlatForest, FlatTree};

use super::keys::{Key, Keys, LANES};

/// Moves each row on to its leaf from the node that it has reached after `levels` levels.
#[inline(always)]
pub(super) fn descend<K: Key>(
    forest: &FlatForest,
    tree: &FlatTree,
    levels: u32,
    keys: &Keys<'_, K>,
    at: &mut [u32; LANES],
) {
    if tree.has_sets == 0 {
        descend_with::<K, false>(forest, tree, levels, keys, at);
    } else {
        descend_with::<K, true>(forest, tree, levels, keys, at);
    }
}

#[multiversion::multiversion(targets = "simd")]
fn descend_with<K: Key, const SETS: bool>(
    forest: &FlatForest,
    tree: &FlatTree,
    levels: u32,
    keys: &Keys<'_, K>,
    at: &mut [u32; LANES],
) {
    let rows = keys.rows();
    // Dropping the rows that are done pays only if many end far above the deepest leaf.
    let typical = (tree.splits + 1).ilog2();
    let together =
        if tree.depth <= typical + 2 { tree.depth } else { tree.least_depth.max(typical).max(levels) };
    for _ in levels..together {
        for (row, at) in at[..rows].iter_mut().enumerate() {
            *at = forest.next::<SETS>(*at, |slot| keys.get(slot, row));
        }
    }
    if together == tree.depth {
        return;
    }
    let mut moving: [u8; LANES] = std::array::from_fn(|row| row as u8);
    let mut count = rows;
    for _ in together..tree.depth {
        let mut kept = 0;
        for index in 0..count {
            let row = moving[index % LANES];
            let from = at[usize::from(row)];
            let to = forest.next::<SETS>(from, |slot| keys.get(slot, row.into()));
            (at[usize::from(row)], moving[kept % LANES]) = (to, row);
            kept += usize::from(to != from);
        }
        count = kept;
        if count == 0 {
            break;
        }
    }
}
