//! The two layouts of trees that `walk.cl` reads.

use clboost_core::Result;
use clboost_core::forest::flat::{FlatForest, FlatTree};

use super::keys::BAND;
use crate::runtime::{Buffer, Queue};

/// Trees are padded to a multiple of this, which the number of walks in a thread divides.
const PADDING: usize = 8;

/// The slots whose offsets fit a complete tree's split.
const MOST_COMPLETE_SLOTS: usize = 1 << 18;

/// What a walk finds in a leaf.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Contents {
    /// Its value, which is added to its tree's output.
    Values,
    /// The number by which its maker reports it.
    Numbers,
    /// Its index among the flat nodes.
    Nodes,
}

/// A forest's trees on a device.
pub(super) struct Trees {
    pub count: usize,
    /// The depth of every tree, if they are complete.
    pub complete_depth: Option<u32>,
    pub has_sets: bool,
    pub words: Buffer<u32>,
    /// Empty for complete trees, like `contents`.
    pub roots: Buffer<u32>,
    pub contents: Buffer<u32>,
    /// Where each output's trees end, if the contents are values.
    pub ends: Buffer<u32>,
}

impl Trees {
    pub fn upload(queue: &Queue, forest: &FlatForest, contents: Contents) -> Result<Self> {
        let (mut order, mut ends) = (forest.trees().to_vec(), Vec::new());
        if contents == Contents::Values {
            order.sort_by_key(|tree| tree.output);
            let end_of = |output| order.partition_point(|tree| tree.output <= output) as u32;
            ends = (0..forest.outputs() as u32).map(end_of).collect();
        }
        let count = order.len();
        order.extend(order.last().copied().into_iter().cycle().take(count.next_multiple_of(PADDING) - count));
        let content = |node: usize| match contents {
            Contents::Values => forest.values()[node].to_bits(),
            Contents::Numbers => forest.leaf_numbers()[node].to_bits(),
            Contents::Nodes => node as u32,
        };
        let mut trees = Self {
            count,
            complete_depth: complete_depth(forest),
            has_sets: forest.has_sets(),
            words: Buffer::default(),
            roots: Buffer::default(),
            contents: Buffer::default(),
            ends: queue.buffer_from(&ends)?,
        };
        if let Some(depth) = trees.complete_depth {
            let size = 2 << depth;
            trees.words = queue.device().buffer(order.len() * size)?;
            queue.upload(&trees.words, .., size, |start, part| {
                for (heap, tree) in part.chunks_exact_mut(size).zip(&order[start / size..]) {
                    fill_heap(forest, tree, content, heap);
                }
            })?;
        } else {
            trees.words = queue.buffer_from(bytemuck::cast_slice(forest.nodes()))?;
            trees.roots = queue.buffer_from(&order.iter().map(|tree| tree.root).collect::<Vec<_>>())?;
            trees.contents = queue.device().buffer(forest.nodes().len())?;
            queue.upload(&trees.contents, .., 1, |start, part| {
                part.iter_mut().zip(start..).for_each(|(word, node)| *word = content(node));
            })?;
        }
        Ok(trees)
    }
}

/// The depth to which all trees are padded, if they can be and it wastes little.
fn complete_depth(forest: &FlatForest) -> Option<u32> {
    let (trees, slots) = (forest.trees(), forest.slots());
    let depth = trees.iter().map(|tree| tree.depth).max().filter(|&depth| depth <= 20)?;
    let words = trees.len().next_multiple_of(PADDING) * (2 << depth);
    let compact = words <= (8 * forest.nodes().len()).min(1 << 28) || (depth <= 10 && words <= 1 << 22);
    // A step in a linked tree takes about twice as long.
    let even =
        trees.len() * depth as usize <= 2 * trees.iter().map(|tree| tree.depth as usize).sum::<usize>();
    let possible = slots.are_narrow() && slots.all().len() <= MOST_COMPLETE_SLOTS && !forest.has_sets();
    (possible && compact && even).then_some(depth)
}

/// Writes a tree as a heap. An early leaf is repeated on every level below it.
fn fill_heap(forest: &FlatForest, tree: &FlatTree, content: impl Fn(usize) -> u32, heap: &mut [u32]) {
    // Each word holds its flat node until its turn comes.
    (heap[0], heap[1]) = (0, tree.root);
    let (leaves, bits) = (heap.len() / 2, FlatForest::NARROW_SLOT_BITS);
    for index in 1..leaves {
        let at = heap[index];
        let node = forest.nodes()[at as usize];
        (heap[2 * index], heap[2 * index + 1]) = (node.child, node.child + u32::from(node.child != at));
        let (slot, bound) = (node.test % (1 << bits), node.test >> bits);
        heap[index] = (slot / 4 * 4 * BAND as u32 + slot % 4) << 9 | (255 - bound);
    }
    heap[leaves..].iter_mut().for_each(|word| *word = content(*word as usize));
}
