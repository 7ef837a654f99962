//! Rows that do not fit their device.
//!
//! As many rows as fit stay on the device, in ordinary shards. The host's backend looks after the rest: as many
//! as it has room for in shards of its own, and the others in pages on disk. For each step these *guests* hand
//! the rows of the built children to a shard on the device, which adds them to its histograms.

mod plan;
pub(super) use plan::{Needs, Plan};

mod shelf;
pub(super) use shelf::Shelf;

mod streamed;
pub(super) use streamed::Streamed;
