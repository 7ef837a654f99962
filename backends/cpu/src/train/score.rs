//! Adding trees' leaves to the margins.
//!
//! Rows go down a tree together, sorted at each node as in growth, so no row waits for another's test.

use std::ops::Range;

use clboost_core::train::grow::{BinForest, BinNode, BinTree, NONE, NodeId};

use super::blocks::LocalRow;
use super::column::Columns;
use super::crew::Crew;
use super::partition::Partition;
use super::sort::{ROW_COST, Sorter, Test};

/// Rows that start from the roots go this many at a time, so that they stay in the cache for all trees.
const BATCH: usize = 8192;

/// The tests that a row is expected to meet on its way from a root.
const USUAL_DEPTH: usize = 8;

/// One thread's scratch memory.
#[derive(Default)]
pub struct Walker {
    sorter: Sorter,
    rows: Vec<LocalRow>,
    pending: Vec<(NodeId, Range<usize>)>,
}

/// One block's margins, and the trees to add to them.
struct Target<'a> {
    columns: &'a Columns,
    forest: &'a BinForest,
    block: usize,
    /// One slice for each output.
    margins: Vec<&'a mut [f32]>,
}

/// Adds the trees to `margins`, which are by output and then row. Rows start where `reached` has them,
/// or else at the roots.
pub fn add_trees(
    crew: &mut Crew<Walker>,
    columns: &Columns,
    forest: &BinForest,
    reached: Option<&Partition>,
    margins: &mut [f32],
) {
    let (blocks, rows) = (columns.blocks, columns.page.rows);
    let mut targets: Vec<_> =
        (0..blocks.count()).map(|block| Target { columns, forest, block, margins: Vec::new() }).collect();
    for output in margins.chunks_mut(rows.max(1)) {
        let parts = output.chunks_mut(blocks.rows_each());
        targets.iter_mut().zip(parts).for_each(|(target, part)| target.margins.push(part));
    }
    let cost = rows * forest.trees.len() * ROW_COST;
    if let Some(partition) = reached {
        let items = targets.into_iter().zip(partition.groups());
        crew.run(cost * (1 + forest.width), items, |walker, (mut target, groups)| {
            for group in groups {
                let tree = forest.trees[group.tree];
                walker.walk(&mut target, tree, group.node.unwrap_or(tree.root), group.rows.iter().copied());
            }
        });
    } else {
        crew.run(cost * (USUAL_DEPTH + forest.width), targets.into_iter(), |walker, mut target| {
            let rows = blocks.rows_of(target.block).len();
            for batch in (0..rows).step_by(BATCH).map(|first| first..rows.min(first + BATCH)) {
                for &tree in &forest.trees {
                    walker.walk(&mut target, tree, tree.root, batch.clone().map(|row| row as LocalRow));
                }
            }
        });
    }
}

impl Walker {
    /// Takes rising rows from a node to their leaves.
    fn walk(
        &mut self,
        target: &mut Target<'_>,
        tree: BinTree,
        from: NodeId,
        rows: impl Iterator<Item = LocalRow>,
    ) {
        let Target { columns, forest, block, .. } = *target;
        let margins = &mut target.margins[tree.output as usize..][..forest.width];
        let values = |leaf: &BinNode| &forest.values[leaf.left as usize..][..forest.width];
        self.rows.clear();
        self.rows.extend(rows);
        self.pending.push((from, 0..self.rows.len()));
        while let Some((id, places)) = self.pending.pop() {
            let (node, rows) = (&forest.nodes[id as usize], &mut self.rows[places.clone()]);
            if rows.is_empty() {
                continue;
            }
            if node.feature == NONE {
                for (margins, value) in margins.iter_mut().zip(values(node)) {
                    rows.iter().for_each(|&row| margins[usize::from(row)] += value);
                }
                continue;
            }
            let test = Test { columns, block, node, categories: &forest.categories };
            let children = &forest.nodes[node.left as usize..][..2];
            if children.iter().all(|child| child.feature == NONE) {
                let sides = self.sorter.sides(test, rows);
                for (output, margins) in margins.iter_mut().enumerate() {
                    let pair = [values(&children[0])[output], values(&children[1])[output]];
                    for (&row, &side) in rows.iter().zip(sides) {
                        margins[usize::from(row)] += pair[usize::from(side & 1)];
                    }
                }
            } else {
                let middle = places.start + self.sorter.sort(test, rows);
                self.pending.extend([(node.left + 1, middle..places.end), (node.left, places.start..middle)]);
            }
        }
    }
}
