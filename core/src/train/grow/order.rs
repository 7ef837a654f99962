//! The order in which a tree takes its splits, and so which of them it keeps.

use std::cmp::Reverse;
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
    let mut waiting = BinaryHeap::new();
    let mut born = 0;
    // Gains are positive, so their bits sort as they do. Among equals the oldest goes first.
    let mut wait = |waiting: &mut BinaryHeap<_>, gain: f32, node: NodeId| {
        let urgency = if params.grow_policy == GrowPolicy::LossGuide { gain.to_bits() } else { 0 };
        born += 1;
        waiting.push((urgency, Reverse(born), node));
    };
    let offered = |node: NodeId| nursery.bud(node).offer.map(|offer| (offer.gain, node));
    if let Some((gain, node)) = offered(root) {
        wait(&mut waiting, gain, node);
    }

    let mut splits = Vec::new();
    for _ in 0..params.max_leaves.wrapping_sub(1) {
        let Some((urgency, _, node)) = waiting.pop() else { break };
        if node != NONE {
            splits.push(node);
        }
        let children = match nursery.buds.get(node as usize).and_then(|bud| bud.left) {
            Some(left) => [offered(left), offered(left + 1)],
            None => [(params.max_leaves > 0).then_some((f32::from_bits(urgency) * GUESSED_GAIN, NONE)); 2],
        };
        children.into_iter().flatten().for_each(|(gain, child)| wait(&mut waiting, gain, child));
    }
    splits
}
