//! The OpenCL C sources of clboost, embedded at build time.
//!
//! Each file under `cl/<area>/` has one constant here. A program is [`PRELUDE`], then some of these and
//! formulas printed from Rust. Every file builds as OpenCL C 1.2, without fp64 or sub-groups, and its
//! header says what it computes and which `#define`s tune it.

/// What every program starts with.
pub const PRELUDE: &str = include_str!("../cl/runtime/prelude.cl");
/// Finds out whether a work-group may have more local memory than the driver reports.
pub const LOCAL_MEMORY_PROBE: &str = include_str!("../cl/runtime/local_memory_probe.cl");
