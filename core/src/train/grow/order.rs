//! The order in which a tree takes its splits, and so which of them it keeps.

use std::collections::BinaryHeap;

use super::nursery::Nursery;
use super::{NONE, NodeId};
use crate::train::{GrowPolicy, Params};

/// The guess at a child's gain, as a share of its parent's. A lower guess expands more leaves in vain,
/// and a higher one needs more steps; the tree is the same. With 255 leaves on the `small` and `year`
/// benchmarks, this one adds no step and wastes about a tenth of the splits, against half with no guess.
const GUESSED_GAIN: f32 = 0.75;

/// The nodes that growing one leaf at a time would split, in order, as far as is known.
///
/// The list is exact up to and including its first node that has no children yet. From there on, such
/// nodes are given imaginary descendants that use up leaves, so that the rest are likely to be kept.
pub(super) fn splits_in_order(nursery: &Nursery<'_>, root: NodeId, params: &Params) -> Vec<NodeId> {
    let mut line = Line { by_gain: params.grow_policy == GrowPolicy::LossGuide, ..Line::default() };
    let offered = |node: NodeId| nursery.bud(node).offer.map(|offer| (offer.gain, node));
    offered(root).into_iter().for_each(|entry| line.join(entry));

    let mut splits = Vec::new();
    for _ in 0..params.max_leaves.wrapping_sub(1) {
        let Some((gain, node)) = line.next() else { break };
        if node != NONE {
            splits.push(node);
        }
        let children = match nursery.buds.get(node as usize).and_then(|bud| bud.left) {
            Some(left) => [offered(left), offered(left + 1)],
            None => [(params.max_leaves > 0).then_some((gain * GUESSED_GAIN, NONE)); 2],
        };
        children.into_iter().flatten().for_each(|entry| line.join(entry));
    }
    splits
}

/// Nodes that wait to be split: the greatest gain first if `by_gain`, and among equals the first to join.
#[derive(Default)]
struct Line {
    by_gain: bool,
    joined: Vec<(f32, NodeId)>,
    /// A gain's bits, which sort as it does since it is positive, above the complement of its place.
    waiting: BinaryHeap<u64>,
}

impl Line {
    fn join(&mut self, (gain, node): (f32, NodeId)) {
        let urgency = if self.by_gain { gain.to_bits() } else { 0 };
        self.waiting.push(u64::from(urgency) << 32 | u64::from(!(self.joined.len() as u32)));
        self.joined.push((gain, node));
    }

    fn next(&mut self) -> Option<(f32, NodeId)> {
        self.waiting.pop().map(|key| self.joined[!(key as u32) as usize])
    }
}
