//! The OpenCL C sources of clboost, embedded at build time.
//!
//! Each file under `cl/<area>/` has one constant here. A program is [`PRELUDE`], then some of these and
//! formulas printed from Rust. Every file builds as OpenCL C 1.2, without fp64 or sub-groups, and its
//! header says what it computes and which `#define`s tune it.

pub mod train;

/// What every program starts with.
pub const PRELUDE: &str = include_str!("../cl/runtime/prelude.cl");
/// Finds out whether a work-group may have more local memory than the driver reports.
pub const LOCAL_MEMORY_PROBE: &str = include_str!("../cl/runtime/local_memory_probe.cl");

/// Double precision in integer arithmetic.
pub const PREDICT_DOUBLE: &str = include_str!("../cl/predict/double.cl");
/// The layout of rows' keys, and the decision at a split.
pub const PREDICT_KEYS: &str = include_str!("../cl/predict/keys.cl");
/// Turns feature values into keys.
pub const PREDICT_RANK: &str = include_str!("../cl/predict/rank.cl");
/// Walks keys down trees.
pub const PREDICT_WALK: &str = include_str!("../cl/predict/walk.cl");
/// Adds vector leaves and linear leaves.
pub const PREDICT_LEAVES: &str = include_str!("../cl/predict/leaves.cl");
/// Turns margins into predictions.
pub const PREDICT_FINISH: &str = include_str!("../cl/predict/finish.cl");

/// The sketch and binning, in the order in which the files need each other.
pub const BINNING: [&str; 8] = [
    include_str!("../cl/binning/cells.cl"),
    include_str!("../cl/binning/tally.cl"),
    include_str!("../cl/binning/sample.cl"),
    include_str!("../cl/binning/sort.cl"),
    include_str!("../cl/binning/distinct.cl"),
    include_str!("../cl/binning/symbol.cl"),
    include_str!("../cl/binning/pack.cl"),
    include_str!("../cl/binning/list.cl"),
];

/// One row's margins to its prediction.
pub const TRANSFORM: &str = include_str!("../cl/transform.cl");
/// Exact sums of floats.
pub const SCORES_EXACT: &str = include_str!("../cl/scores/exact.cl");
/// Rows' numbers among all rows.
pub const SCORES_NUMBERING: &str = include_str!("../cl/scores/numbering.cl");
/// Gradients and metrics of each row alone.
pub const SCORES_PASS: &str = include_str!("../cl/scores/pass.cl");
/// Sorting rows within segments.
pub const SCORES_SORT: &str = include_str!("../cl/scores/sort.cl");
/// Sorting one long segment.
pub const SCORES_RADIX: &str = include_str!("../cl/scores/radix.cl");
/// Formulas and running sums along sorted rows.
pub const SCORES_WALK: &str = include_str!("../cl/scores/walk.cl");
/// The pairs of LambdaMART.
pub const SCORES_LAMBDAS: &str = include_str!("../cl/scores/lambdas.cl");
/// The work of the kernels that explain, and the sums that they add to.
pub const EXPLAIN_SUMS: &str = include_str!("../cl/explain/sums.cl");
/// Exact Shapley values and interactions.
pub const EXPLAIN_EXACT: &str = include_str!("../cl/explain/exact.cl");
/// Saabas's approximation.
pub const EXPLAIN_APPROXIMATE: &str = include_str!("../cl/explain/approximate.cl");
/// Shapley values against background rows.
pub const EXPLAIN_INTERVENTIONAL: &str = include_str!("../cl/explain/interventional.cl");
