//! The kernels of tree growth.

/// The types that all growth kernels share.
pub const BOARD: &str = include_str!("../cl/train/board.cl");
/// Which way a binned row goes at a node.
pub const ROUTE: &str = include_str!("../cl/train/route.cl");
/// The bookkeeping of the partition.
pub const SEGMENT: &str = include_str!("../cl/train/segment.cl");
/// Puts rows in the roots.
pub const PLANT: &str = include_str!("../cl/train/plant.cl");
/// Splits a batch of nodes.
pub const PARTITION: &str = include_str!("../cl/train/partition.cl");
/// Splits nodes and builds histograms at once.
pub const SCATTER: &str = include_str!("../cl/train/scatter.cl");
/// Exact sums from 32-bit local atomics.
pub const COUNTERS: &str = include_str!("../cl/train/counters.cl");
/// The histogram of a run of dense rows.
pub const HISTOGRAM_DENSE: &str = include_str!("../cl/train/histogram_dense.cl");
/// The histogram of a run of sparse rows.
pub const HISTOGRAM_SPARSE: &str = include_str!("../cl/train/histogram_sparse.cl");
/// Builds a step's histograms.
pub const HISTOGRAM: &str = include_str!("../cl/train/histogram.cl");
/// Adds leaves to margins.
pub const SCORE: &str = include_str!("../cl/train/score.cl");
/// What the kernels of split search share.
pub const SEARCH: &str = include_str!("../cl/train/search.cl");
/// Searches numeric features.
pub const SPLIT_NUMBERS: &str = include_str!("../cl/train/split_numbers.cl");
/// Searches categorical features.
pub const SPLIT_CATEGORIES: &str = include_str!("../cl/train/split_categories.cl");
/// Writes the next step on the device.
pub const ADVANCE: &str = include_str!("../cl/train/advance.cl");
/// Picks each node's best split.
pub const CHOOSE: &str = include_str!("../cl/train/choose.cl");
/// Copies dense rows into columns.
pub const TRANSPOSE: &str = include_str!("../cl/train/transpose.cl");
