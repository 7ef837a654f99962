//! Turning margins into predictions.

use bytemuck::{Pod, Zeroable};
use clboost_core::Result;
use clboost_core::backend::Finish;

use super::Target;
use super::kernels::Kernels;
use crate::runtime::{Grid, Queue};
use crate::transform;

/// `Finish` of `finish.cl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Job {
    sums_start: u64,
    out_start: u64,
    rows: u32,
    outputs: u32,
    kind: u32,
    scale: f32,
    slope: f32,
    padding: u32,
}

/// Queues the finishing of `sums`, which are `target` itself unless a row's result is shorter than its sums.
pub(super) fn launch(
    queue: &Queue,
    kernels: &Kernels,
    finish: Finish,
    outputs: usize,
    sums: Target<'_>,
    target: Target<'_>,
) -> Result<()> {
    if finish == Finish::MARGINS {
        return Ok(());
    }
    let (kind, slope) = transform::kind_and_slope(finish.transform);
    let job = Job {
        sums_start: sums.start as u64,
        out_start: target.start as u64,
        rows: target.rows as u32,
        outputs: outputs as u32,
        kind,
        scale: finish.scale,
        slope,
        padding: 0,
    };
    let mut kernel =
        kernels.get(queue, "finish", &[&transform::SOURCE, clboost_kernels::PREDICT_FINISH], &[])?;
    queue.launch(&mut kernel, Grid::covering(target.rows, 256), (sums.buffer, job, target.buffer))
}
