//! The two ends of the order of a feature's categories.

use clboost_core::train::grow::Sums;

use super::Query;
use crate::train::histogram::band::{Cell, Member, View};
use crate::train::memory::room;

/// One thread's scratch memory.
#[derive(Default)]
pub struct Ranking {
    /// A category's key in the high half, as an integer of the same order, and its cell in the low half.
    ranks: Vec<u64>,
    occupied: Vec<Cell>,
    sums: Vec<Sums>,
}

fn rank(key: f32, cell: Cell) -> u64 {
    let bits = key.to_bits();
    u64::from(if key < 0.0 { !bits } else { bits | 1 << 31 }) << 32 | u64::from(cell)
}

impl Ranking {
    /// The categories that a split may set apart: the first few in order, and the last few in reverse.
    /// `cells` rise, and include all that are not empty.
    pub fn ends(
        &mut self,
        query: &Query<'_>,
        view: View<'_>,
        member: Member,
        cells: &[Cell],
    ) -> [impl Iterator<Item = Cell>; 2] {
        let Self { ranks, occupied, sums } = self;
        let count = query.grove.max_cat_threshold.min(member.bins).saturating_sub(1) as usize;
        let sums = room(sums, query.grove.width);
        ranks.clear();
        occupied.clear();
        for &cell in cells {
            sums.iter_mut()
                .enumerate()
                .for_each(|(plane, sums)| *sums = view.plane(plane)[usize::from(cell)]);
            if sums.iter().any(|&sums| sums != Sums::default()) {
                ranks.push(rank(query.grove.category_key(query.tree, query.total, sums), cell));
                occupied.push(cell);
            }
        }
        // Empty categories share one key, so only those with the lowest and highest codes can be near an end.
        sums.fill(Sums::default());
        let key = query.grove.category_key(query.tree, query.total, sums);
        let mut empty =
            member.cells().map(|cell| cell as Cell).filter(|cell| occupied.binary_search(cell).is_err());
        let spare = member.bins as usize - occupied.len();
        ranks.extend(empty.by_ref().take(count.min(spare)).map(|cell| rank(key, cell)));
        ranks.extend(empty.rev().take(count.min(spare.saturating_sub(count))).map(|cell| rank(key, cell)));

        let len = ranks.len();
        if count > 0 && len > 3 * count {
            ranks.select_nth_unstable(count);
            ranks[count..].select_nth_unstable(len - 2 * count);
            ranks[..count].sort_unstable();
            ranks[len - count..].sort_unstable();
        } else {
            ranks.sort_unstable();
        }
        let ranks = ranks.as_slice();
        [false, true]
            .map(|last| (0..count).map(move |at| ranks[if last { len - 1 - at } else { at }] as Cell))
    }
}
