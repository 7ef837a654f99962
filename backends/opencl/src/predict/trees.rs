//! The layouts of trees that `walk.cl` reads.

use clboost_core::Result;
use clboost_core::forest::flat::{FlatForest, FlatTree};

use super::keys::BAND;
use crate::runtime::{Buffer, Queue};

/// Trees are padded to a multiple of this, which the number of walks in a thread divides.
const PADDING: usize = 8;

/// The slots whose offsets fit a complete tree's split.
const MOST_COMPLETE_SLOTS: usize = 1 << 18;

/// The nodes and the slots that a packed tree's split can name.
const MOST_PACKED_NODES: u32 = 1 << 11;
const MOST_PACKED_SLOTS: usize = 1 << 8;

/// How the trees are stored. `walk.cl` describes each.
#[derive(Clone, Copy, Debug)]
pub(super) enum Layout {
    Linked,
    Complete,
    Packed,
}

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
    pub layout: Layout,
    /// The words that each tree takes, a power of two, unless they are linked.
    pub size: Option<usize>,
    pub has_sets: bool,
    pub words: Buffer<u32>,
    /// Empty, like `contents`, unless the trees are linked.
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
        let (layout, size) = choose_layout(forest);
        let mut trees = Self {
            count,
            layout,
            size,
            has_sets: forest.has_sets(),
            words: Buffer::default(),
            roots: Buffer::default(),
            contents: Buffer::default(),
            ends: queue.buffer_from(&ends)?,
        };
        if let Some(size) = size {
            let fill = if matches!(layout, Layout::Packed) { fill_packed } else { fill_heap };
            trees.words = queue.device().buffer(order.len() * size)?;
            queue.upload(&trees.words, .., size, |start, part| {
                for (words, tree) in part.chunks_exact_mut(size).zip(&order[start / size..]) {
                    fill(forest, tree, content, words);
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

/// The quickest layout that the trees fit with little waste, and the words that each then takes.
fn choose_layout(forest: &FlatForest) -> (Layout, Option<usize>) {
    let (trees, slots) = (forest.trees(), forest.slots().all().len());
    if trees.is_empty() || !forest.slots().are_narrow() || forest.has_sets() {
        return (Layout::Linked, None);
    }
    let compact = |size: usize| {
        let words = trees.len().next_multiple_of(PADDING).saturating_mul(size);
        words <= (8 * forest.nodes().len()).min(1 << 28) || (size <= 1 << 11 && words <= 1 << 22)
    };
    let depths = trees.iter().map(|tree| tree.depth as usize);
    let depth = depths.clone().max().unwrap_or(0);
    // Every walk in a complete tree goes to the full depth.
    let even = depth <= 20 && trees.len() * depth <= 2 * depths.sum::<usize>();
    if even && slots <= MOST_COMPLETE_SLOTS && compact(2 << depth) {
        return (Layout::Complete, Some(2 << depth));
    }
    let nodes = trees.iter().map(|tree| 2 * tree.splits + 1).max().unwrap_or(1);
    let size = 2 * nodes.next_power_of_two() as usize;
    if nodes <= MOST_PACKED_NODES && slots <= MOST_PACKED_SLOTS && compact(size) {
        return (Layout::Packed, Some(size));
    }
    (Layout::Linked, None)
}

/// The word of the node `at`, with its key's offset above `shift`, and no child.
fn split_word(forest: &FlatForest, at: u32, shift: u32) -> u32 {
    let slot = forest.slot_of(at);
    ((slot / 4 * 4 * BAND + slot % 4) as u32) << shift | (255 - forest.bound_of(at))
}

/// Writes a tree's nodes in their flat order, and in the second half what each holds.
fn fill_packed(forest: &FlatForest, tree: &FlatTree, content: impl Fn(usize) -> u32, words: &mut [u32]) {
    words.fill(0);
    let (nodes, contents) = words.split_at_mut(words.len() / 2);
    for (index, at) in (tree.root..=tree.root + 2 * tree.splits).enumerate() {
        nodes[index] = split_word(forest, at, 19) | (forest.left_of(at) - tree.root) << 8;
        contents[index] = content(at as usize);
    }
}

/// Writes a tree as a heap. An early leaf is repeated on every level below it.
fn fill_heap(forest: &FlatForest, tree: &FlatTree, content: impl Fn(usize) -> u32, heap: &mut [u32]) {
    // Each word holds its flat node until its turn comes.
    (heap[0], heap[1]) = (0, tree.root);
    let leaves = heap.len() / 2;
    for index in 1..leaves {
        let (at, left) = (heap[index], forest.left_of(heap[index]));
        (heap[2 * index], heap[2 * index + 1]) = (left, left + u32::from(left != at));
        heap[index] = split_word(forest, at, 9);
    }
    heap[leaves..].iter_mut().for_each(|word| *word = content(*word as usize));
}
