//! The forecast of training's time, by which `auto` chooses a device.

use super::Params;
use crate::Work;
use crate::data::Dataset;

/// Seconds on one Xeon core, and on an H100, for each unit of work.
const PER_CELL_BINNED: [f64; 2] = [8e-9, 1.5e-10];
const PER_CELL_COUNTED: [f64; 2] = [6e-10, 1.2e-12];
const PER_ROW_MOVED: [f64; 2] = [2e-9, 2e-11];
const PER_BIN_SEARCHED: [f64; 2] = [2e-9, 1e-11];
const PER_LEVEL: [f64; 2] = [2e-6, 3.3e-5];

/// What threads do not share. A level with more rows wakes more of them, which takes a share of the rows'
/// time, within these bounds in seconds. A share of all the rest is serial too.
const WAKING_SHARE: f64 = 0.3;
const WAKING_PER_LEVEL: [f64; 2] = [3e-5, 2.8e-4];
const SERIAL_SHARE: f64 = 0.025;

/// The work of `rounds` rounds.
pub(super) fn training_work(params: &Params, data: &Dataset<'_>, rounds: usize) -> Work {
    let (rows, columns, cells) = (data.rows() as f64, data.columns() as f64, data.stored_cells() as f64);
    let or_unlimited = |limit: u32| if limit == 0 { f64::INFINITY } else { limit.into() };
    let leaves = or_unlimited(params.max_leaves)
        .min(libm::exp2(or_unlimited(params.max_depth)))
        .min(rows / 8.0)
        .max(2.0);
    let levels = or_unlimited(params.max_depth).min(2.0 * libm::log2(leaves));
    let outputs = params.objective.outputs(data.targets().labels_per_row()).unwrap_or(1) as f64;
    let groves = rounds as f64 * f64::from(params.num_parallel_tree);

    let for_rows = |on: usize| {
        cells * f64::from(params.subsample) * (0.6 + 0.4 * levels) * PER_CELL_COUNTED[on]
            + rows * levels * PER_ROW_MOVED[on]
    };
    let seconds = |on: usize| {
        let tree =
            for_rows(on) + leaves * (columns * f64::from(params.max_bin)).min(cells) * PER_BIN_SEARCHED[on];
        cells * PER_CELL_BINNED[on] + groves * (outputs * tree + levels * PER_LEVEL[on])
    };
    let waking =
        (outputs * for_rows(0) / levels * WAKING_SHARE).clamp(WAKING_PER_LEVEL[0], WAKING_PER_LEVEL[1]);
    let serial_seconds = seconds(0).min(groves * levels * waking + seconds(0) * SERIAL_SHARE);
    Work { core_seconds: seconds(0), serial_seconds, gpu_seconds: seconds(1) }
}
