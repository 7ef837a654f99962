//! Which node's histogram is in which slot.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{NodeId, Slot};

/// A bounded set of slots. When it runs out, the waiting node with the least gain loses its histogram,
/// and its children are then both built from their rows.
pub(super) struct Pool {
    capacity: usize,
    /// Slots from this one on have never been used.
    untouched: Slot,
    free: Vec<Slot>,
    /// By node.
    held: Vec<Option<Slot>>,
    /// The bits of each gain, with its node, which may since have given up its slot.
    by_gain: BinaryHeap<Reverse<(u32, NodeId)>>,
}

impl Pool {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, untouched: 0, free: Vec::new(), held: Vec::new(), by_gain: BinaryHeap::new() }
    }

    /// A slot for the step being made, which may have `capacity` of them out at once.
    pub fn acquire(&mut self) -> Slot {
        while self.spare() == 0
            && let Some(Reverse((_, node))) = self.by_gain.pop()
        {
            self.free.extend(self.held[node as usize].take());
        }
        self.free.pop().unwrap_or_else(|| {
            self.untouched += 1;
            self.untouched - 1
        })
    }

    /// The slots that nobody has.
    pub fn spare(&self) -> usize {
        self.free.len() + self.capacity.saturating_sub(self.untouched as usize)
    }

    /// Keeps a node's histogram for when it is split.
    pub fn hold(&mut self, node: NodeId, gain: f32, slot: Slot) {
        self.held.resize(self.held.len().max(node as usize + 1), None);
        self.held[node as usize] = Some(slot);
        self.by_gain.push(Reverse((gain.to_bits(), node)));
    }

    /// Takes out the node's histogram, if it still has one.
    pub fn take(&mut self, node: NodeId) -> Option<Slot> {
        self.held.get_mut(node as usize)?.take()
    }

    pub fn release(&mut self, slot: Slot) {
        self.free.push(slot);
    }
}
