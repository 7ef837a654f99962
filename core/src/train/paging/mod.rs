//! Rows that do not fit their device.
//!
//! As many rows as fit stay on the device, in ordinary shards. The rest are *streamed*: their labels,
//! margins and gradients are kept by the host's backend, and their bins wait in pages, in host memory or on
//! disk. For each step a page becomes a shard on the device for a moment, and then leaves nothing behind.

mod plan;
pub(super) use plan::{Needs, Plan};

mod shelf;
pub(super) use shelf::Shelf;

mod streamed;
pub(super) use streamed::Streamed;
