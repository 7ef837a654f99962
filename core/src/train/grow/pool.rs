//! Which node's histogram is in which slot.

use std::collections::BTreeMap;

use super::{NodeId, Slot};

/// A bounded set of slots. When it runs out, the waiting node with the least gain loses its histogram,
/// and its children are then both built from their rows.
pub(super) struct Pool {
    capacity: usize,
    /// Slots from this one on have never been used.
    untouched: Slot,
    free: Vec<Slot>,
    held: BTreeMap<(u32, NodeId), Slot>,
}

impl Pool {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, untouched: 0, free: Vec::new(), held: BTreeMap::new() }
    }

    /// A slot for the step being made, which may have `capacity` of them out at once.
    pub fn acquire(&mut self) -> Slot {
        if self.free.is_empty() && self.untouched as usize >= self.capacity {
            self.free.extend(self.held.pop_first().map(|(_, slot)| slot));
        }
        self.free.pop().unwrap_or_else(|| {
            self.untouched += 1;
            self.untouched - 1
        })
    }

    /// Keeps a node's histogram for when it is split.
    pub fn hold(&mut self, node: NodeId, gain: f32, slot: Slot) {
        self.held.insert((gain.to_bits(), node), slot);
    }

    /// Takes out the node's histogram, if it still has one.
    pub fn take(&mut self, node: NodeId, gain: f32) -> Option<Slot> {
        self.held.remove(&(gain.to_bits(), node))
    }

    pub fn release(&mut self, slot: Slot) {
        self.free.push(slot);
    }
}
