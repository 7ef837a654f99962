//! The order in which a tree takes its splits, and so which of them it keeps.

use std::collections::BinaryHeap;

use super::nursery::Nursery;
use super::{NONE, NodeId};
use crate::train::{GrowPolicy, Params};

/// The guess at a child's gain, as a share of its parent's. A lower guess expands more leaves in vain,
/// and a higher one needs more steps; the tree is the same. With 255 leaves on the `small` and `year`
/// benchmarks, this one adds no step and wastes about a tenth of the splits, against half with no guess.
const GUESSED_GAIN: f32 = 0.75;

/// Imaginary nodes stop at about this many more than the real ones, however many leaves are allowed.
const MOST_IMAGINED: usize = 1 << 10;

/// The splits of one tree.
pub(super) struct Splits {
    pub nodes: Vec<NodeId>,
    /// The least gain among them, if they use up the leaves; otherwise 0.
    pub least_gain: f32,
}

/// The nodes that growing one leaf at a time would split, in order, as far as is known.
///
/// The list is exact up to and including its first node that has no children yet. From there on, such
/// nodes are given imaginary descendants that use up leaves, so that the rest are likely to be kept.
pub(super) fn splits_in_order(nursery: &Nursery<'_>, root: NodeId, params: &Params) -> Splits {
    let mut line = Line { by_gain: params.grow_policy == GrowPolicy::LossGuide, ..Line::default() };
    let offered = |node: NodeId| nursery.bud(node).offer.map(|offer| (offer.gain, node));
    offered(root).into_iter().for_each(|entry| line.join(entry));

    let (mut nodes, mut least_gain) = (Vec::new(), f32::INFINITY);
    for _ in 0..params.max_leaves.wrapping_sub(1) {
        let Some((gain, node)) = line.next() else { return Splits { nodes, least_gain: 0.0 } };
        least_gain = least_gain.min(gain);
        if node != NONE {
            nodes.push(node);
        }
        let children = match nursery.buds.get(node as usize).and_then(|bud| bud.left) {
            Some(left) => [offered(left), offered(left + 1)],
            None => {
                let may_imagine =
                    params.max_leaves > 0 && line.joined.len() < 2 * nursery.buds.len() + MOST_IMAGINED;
                [may_imagine.then_some((gain * GUESSED_GAIN, NONE)); 2]
            }
        };
        children.into_iter().flatten().for_each(|entry| line.join(entry));
    }
    Splits { nodes, least_gain }
}

/// Nodes that wait to be split: the greatest gain first if `by_gain`, and among equals the first to join.
#[derive(Default)]
struct Line {
    by_gain: bool,
    joined: Vec<(f32, NodeId)>,
    /// If by gain: a gain's bits, which sort as it does since it is positive, above the complement of its place.
    waiting: BinaryHeap<u64>,
    /// Otherwise, how many have left.
    served: usize,
}

impl Line {
    fn join(&mut self, (gain, node): (f32, NodeId)) {
        if self.by_gain {
            self.waiting.push(u64::from(gain.to_bits()) << 32 | u64::from(!(self.joined.len() as u32)));
        }
        self.joined.push((gain, node));
    }

    fn next(&mut self) -> Option<(f32, NodeId)> {
        let place = if self.by_gain { !(self.waiting.pop()? as u32) as usize } else { self.served };
        self.served += 1;
        self.joined.get(place).copied()
    }
}
