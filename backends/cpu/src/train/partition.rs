//! Which rows are in which node.
//!
//! Each block has an order of its rows for each tree, in which every node has one segment.

use std::ops::Range;

use clboost_core::train::grow::{NONE, NodeId, Step, Sums};
use multiversion::multiversion;

use super::blocks::{Blocks, LocalRow};
use super::column::Columns;
use super::crew::Crew;
use super::fixed::{Gradients, Staged};
use super::memory::room;
use super::sort::{ROW_COST, Sorter, Test, separate};
use crate::Cpu;

/// Rows whose gradients are converted together, so that they stay in the first-level cache.
const BATCH: usize = 1024;

/// The rows that a node has in one block. It is never empty.
#[derive(Clone)]
struct Segment {
    block: u32,
    places: Range<u32>,
}

#[derive(Clone, Default)]
struct Node {
    tree: usize,
    rows: usize,
    /// By rising block. A node that has been split has none.
    segments: Vec<Segment>,
}

impl Node {
    fn add(&mut self, block: usize, places: Range<usize>) {
        if !places.is_empty() {
            self.rows += places.len();
            self.segments
                .push(Segment { block: block as u32, places: places.start as u32..places.end as u32 });
        }
    }
}

impl Segment {
    fn places(&self) -> Range<usize> {
        self.places.start as usize..self.places.end as usize
    }
}

/// One block's rows, as one tree orders them.
#[derive(Clone, Default)]
struct Order {
    rows: Vec<LocalRow>,
    /// The rows after this many are idle, and belong to no node.
    active: usize,
}

/// One segment's part in a step.
struct Move {
    task: usize,
    places: Range<usize>,
    left: usize,
}

/// Some rows of a block that are in the same node.
pub struct Group<'a> {
    pub tree: usize,
    /// `None` for idle rows.
    pub node: Option<NodeId>,
    pub rows: &'a [LocalRow],
}

#[derive(Default)]
struct Scratch {
    sorter: Sorter,
    staged: Staged,
    idle: Vec<u16>,
    spare: Vec<LocalRow>,
}

/// The rows of every node of a grove.
pub struct Partition {
    pub blocks: Blocks,
    trees: usize,
    /// By block and then tree.
    orders: Vec<Order>,
    nodes: Vec<Node>,
    crew: Crew<Scratch>,
}

impl Partition {
    pub fn new(cpu: &Cpu, blocks: Blocks) -> Self {
        Self { blocks, trees: 0, orders: Vec::new(), nodes: Vec::new(), crew: Crew::new(cpu) }
    }

    /// Puts all rows that are not idle in the roots, and returns their sums by tree and then plane.
    pub fn plant(&mut self, gradients: Gradients<'_>) -> Vec<Sums> {
        let (blocks, trees, planes) = (self.blocks, gradients.grove.trees.len(), gradients.grove.planes());
        self.trees = trees;
        self.orders.resize_with(blocks.count() * trees, Order::default);
        let mut parts = vec![Sums::default(); self.orders.len() * planes];
        let items = self.orders.iter_mut().zip(parts.chunks_exact_mut(planes)).enumerate();
        self.crew.run(gradients.rows * trees * planes, items, |scratch, (index, (order, sums))| {
            plant_block(gradients, index % trees, blocks.rows_of(index / trees), order, sums, scratch);
        });

        for node in &mut self.nodes {
            node.rows = 0;
            node.segments.clear();
        }
        let mut totals = vec![Sums::default(); trees * planes];
        for (index, part) in parts.into_iter().enumerate() {
            totals[index % (trees * planes)] += part;
        }
        for (tree, root) in room(&mut self.nodes, trees).iter_mut().enumerate() {
            root.tree = tree;
            (0..blocks.count())
                .for_each(|block| root.add(block, 0..self.orders[block * trees + tree].active));
        }
        totals
    }

    /// Moves the rows of each task's parent to its children.
    pub fn split(&mut self, step: &Step, columns: &Columns) {
        let mut moves: Vec<Vec<Move>> = (0..self.blocks.count()).map(|_| Vec::new()).collect();
        let mut rows = 0;
        // Tests of one feature follow each other, so that they find its column in the cache.
        let mut tasks: Vec<_> =
            step.tasks.iter().enumerate().filter(|(_, task)| task.parent != NONE).collect();
        tasks.sort_by_key(|(_, task)| task.node.feature);
        for (index, task) in tasks {
            let left = task.node.left as usize;
            room(&mut self.nodes, left + 2)[left..]
                .iter_mut()
                .for_each(|child| child.tree = task.tree as usize);
            let parent = &mut self.nodes[task.parent as usize];
            rows += parent.rows;
            for segment in parent.segments.drain(..) {
                moves[segment.block as usize].push(Move { task: index, places: segment.places(), left: 0 });
            }
        }
        let items = self.orders.chunks_mut(self.trees).zip(&mut moves).enumerate();
        self.crew.run(rows * ROW_COST, items, |scratch, (block, (orders, moves))| {
            for Move { task, places, left } in moves {
                let task = &step.tasks[*task];
                let test = Test { columns, block, node: &task.node, categories: &step.categories };
                *left = scratch.sorter.sort(test, &mut orders[task.tree as usize].rows[places.clone()]);
            }
        });
        for (block, moves) in moves.into_iter().enumerate() {
            for Move { task, places, left } in moves {
                let children = &mut self.nodes[step.tasks[task].node.left as usize..];
                children[0].add(block, places.start..places.start + left);
                children[1].add(block, places.start + left..places.end);
            }
        }
    }

    /// The number of rows in a node.
    pub fn rows_in(&self, node: NodeId) -> usize {
        self.nodes[node as usize].rows
    }

    /// One of `parts` equal parts of the rows in a node.
    pub fn part_of(&self, node: NodeId, part: usize, parts: usize) -> Rows<'_> {
        let node = &self.nodes[node as usize];
        let (mut skip, end) = (node.rows * part / parts, node.rows * (part + 1) / parts);
        let remaining = end - skip;
        let mut segments = node.segments.as_slice();
        while let Some(passed) = segments.first().map(|first| first.places.len()).filter(|&len| len <= skip) {
            (skip, segments) = (skip - passed, &segments[1..]);
        }
        Rows { partition: self, tree: node.tree, segments, skip, remaining }
    }

    /// The rows that a node has in one block.
    pub fn in_block(&self, node: NodeId, block: usize) -> &[LocalRow] {
        let Node { tree, segments, .. } = &self.nodes[node as usize];
        let found = segments.binary_search_by_key(&(block as u32), |segment| segment.block);
        found.map_or(&[], |at| self.rows_at(*tree, &segments[at]))
    }

    /// For each block, all of its rows in every tree, by the node that they have reached.
    pub fn groups(&self) -> Vec<Vec<Group<'_>>> {
        let mut groups: Vec<Vec<_>> = Vec::new();
        for orders in self.orders.chunks(self.trees) {
            let idle = orders.iter().map(|order| &order.rows[order.active..]);
            groups.push(idle.enumerate().map(|(tree, rows)| Group { tree, node: None, rows }).collect());
        }
        for (id, node) in self.nodes.iter().enumerate() {
            for segment in &node.segments {
                let rows = self.rows_at(node.tree, segment);
                groups[segment.block as usize].push(Group {
                    tree: node.tree,
                    node: Some(id as NodeId),
                    rows,
                });
            }
        }
        groups
    }

    fn rows_at(&self, tree: usize, segment: &Segment) -> &[LocalRow] {
        &self.orders[segment.block as usize * self.trees + tree].rows[segment.places()]
    }
}

/// Some rows of a node, rising, to be taken a tile at a time.
#[derive(Clone)]
pub struct Rows<'a> {
    partition: &'a Partition,
    tree: usize,
    segments: &'a [Segment],
    /// The rows of the first segment that have been taken.
    skip: usize,
    remaining: usize,
}

impl Rows<'_> {
    /// The next `most` rows, or all that remain.
    pub fn take<'t>(&mut self, most: usize, tile: &'t mut Vec<u32>) -> &'t [u32] {
        let count = most.min(self.remaining);
        self.remaining -= count;
        tile.clear();
        while tile.len() < count {
            let segment = &self.segments[0];
            let first = self.partition.blocks.rows_of(segment.block as usize).start as u32;
            let rest = &self.partition.rows_at(self.tree, segment)[self.skip..];
            let taken = rest.len().min(count - tile.len());
            tile.extend(rest[..taken].iter().map(|&row| first + u32::from(row)));
            self.skip += taken;
            if taken == rest.len() {
                (self.skip, self.segments) = (0, &self.segments[1..]);
            }
        }
        tile
    }
}

#[multiversion(targets = "simd")]
fn plant_block(
    gradients: Gradients<'_>,
    tree: usize,
    rows: Range<usize>,
    order: &mut Order,
    totals: &mut [Sums],
    scratch: &mut Scratch,
) {
    let idle = room(&mut scratch.idle, rows.len());
    idle.fill(1);
    let (outputs, counts) = totals.split_at_mut(gradients.grove.width);
    for (plane, total) in outputs.iter_mut().enumerate() {
        for (first, idle) in rows.clone().step_by(BATCH).zip(idle.chunks_mut(BATCH)) {
            let batch = gradients.of_range(tree, plane, first..first + idle.len(), &mut scratch.staged);
            let (mut gradient, mut hessian) = (0, 0);
            for (idle, sums) in idle.iter_mut().zip(batch) {
                *idle &= u16::from(sums.gradient | sums.hessian == 0);
                gradient += sums.gradient;
                hessian += sums.hessian;
            }
            *total += Sums { gradient, hessian };
        }
    }
    order.rows.clear();
    order.rows.extend((0..rows.len() as u32).map(|row| row as LocalRow));
    let any_idle = idle.iter().fold(0, |any, idle| any | idle) != 0;
    order.active = if any_idle { separate(&mut order.rows, idle, &mut scratch.spare) } else { rows.len() };
    counts.fill(Sums { gradient: 0, hessian: order.active as i64 });
}
