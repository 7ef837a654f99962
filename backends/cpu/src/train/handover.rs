//! Listing the rows that another shard needs for a step's histograms.

use clboost_core::train::grow::{NodeId, Origin, Step};

use super::crew::Crew;
use super::memory::room;
use super::partition::Partition;

/// The rows that are in a built child of any tree, rising, in `list`.
pub fn built_rows<'a>(
    crew: &mut Crew<()>,
    partition: &Partition,
    step: &Step,
    list: &'a mut Vec<u32>,
) -> &'a [u32] {
    let children = step.tasks.iter().flat_map(|task| task.children.iter().zip(task.node.left..));
    let nodes: Vec<NodeId> =
        children.filter(|(child, _)| child.origin == Origin::BUILT).map(|(_, id)| id).collect();
    let (blocks, cost) = (partition.blocks, nodes.iter().map(|&node| partition.rows_in(node)).sum());
    let marks = crew.map(cost, blocks.count(), |(), block| {
        let mut marks = vec![0u64; blocks.rows_each().div_ceil(64)];
        for &node in &nodes {
            partition
                .in_block(node, block)
                .iter()
                .for_each(|&row| marks[usize::from(row) / 64] |= 1 << (row % 64));
        }
        (marks.iter().map(|word| word.count_ones() as usize).sum::<usize>(), marks)
    });

    let list = room(list, marks.iter().map(|(count, _)| count).sum());
    let mut rest = &mut *list;
    let parts = marks.iter().enumerate().map(|(block, (count, marks))| {
        (blocks.rows_of(block).start as u32, marks, rest.split_off_mut(..*count).unwrap_or_default())
    });
    crew.run(cost, parts, |(), (first_row, marks, part)| {
        let mut filled = 0;
        for (mut word, first) in marks.iter().copied().zip((first_row..).step_by(64)) {
            while word != 0 {
                part[filled] = first + word.trailing_zeros();
                (word, filled) = (word & (word - 1), filled + 1);
            }
        }
    });
    list
}
