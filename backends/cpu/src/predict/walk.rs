//! Walking a block of rows down one tree of any size, a level at a time, with no branch on the data.

use clboost_core::forest::flat::{FlatForest, FlatTree};

use super::keys::{Key, Keys, LANES};

/// Sets `leaves[row]` to each row's leaf.
#[inline(always)]
pub(super) fn find_leaves<K: Key>(
    forest: &FlatForest,
    tree: &FlatTree,
    keys: &Keys<'_, K>,
    leaves: &mut [u32; LANES],
) {
    if tree.has_sets == 0 {
        descend::<K, false>(forest, tree, keys, leaves);
    } else {
        descend::<K, true>(forest, tree, keys, leaves);
    }
}

#[inline(always)]
fn descend<K: Key, const SETS: bool>(
    forest: &FlatForest,
    tree: &FlatTree,
    keys: &Keys<'_, K>,
    at: &mut [u32; LANES],
) {
    let rows = keys.rows();
    at[..rows].fill(tree.root);
    // Dropping the rows that are done pays only if many end far above the deepest leaf.
    let typical = (tree.splits + 1).ilog2();
    let together = if tree.depth <= typical + 3 { tree.depth } else { tree.least_depth.max(typical / 2) };
    for _ in 0..together {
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
