//! What a backend implements.
//!
//! A backend holds loops and memory, never policy. It may assume that its arguments were validated
//! and agree with each other. In return:
//!
//! - Every result is the same, to the bit, as on any other backend, unless its method says otherwise.
//!   Sums are integers, and float formulas come from [`crate::math::Real`].
//! - A failure is an error, never a panic, and leaves the backend usable.
//! - A call that returns nothing may only have queued its work; later calls on that object see it done.

use std::fmt::Debug;

mod binning;
pub use binning::{Binning, Bins, PagePlan, PageWriter, RawCopy, RawRows, SamplePart, TakeSample};

mod explain;
pub use explain::Explaining;

mod predict;
pub use predict::{Answer, Base, Finish, KeptRows, Predicting, Rows, Walker};

mod scores;
pub use scores::{Scores, Scoring};

mod shard;
pub use shard::{Cargo, Hold, Room, Runner, Shard, Start, Training};

/// A place to compute: the CPU, or one OpenCL device.
pub trait Backend: Binning + Scoring + Training + Predicting + Explaining + Debug + Send + Sync {
    /// The device string that opens this backend, such as `cpu` or `gpu:0`.
    fn id(&self) -> String;
}
