//! Choosing the form of `walk.cl`, and launching it.

use bytemuck::{Pod, Zeroable};
use clboost_core::Result;
use clboost_kernels::{PREDICT_KEYS, PREDICT_WALK};

use super::Target;
use super::keys::{BAND, KeyLayout};
use super::trees::Trees;
use crate::runtime::{Buffer, Capabilities, Grid, Local, Queue};

/// `Walk` of `walk.cl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Job {
    out_start: u64,
    rows: u32,
    tile_rows: u32,
    slices: u32,
    trees: u32,
    batch: u32,
    depth: u32,
    columns: u32,
    padding: u32,
}

/// The shape of a work-group, and what it keeps in local memory.
#[derive(Clone, Copy, Debug)]
struct Form {
    threads: usize,
    walks: usize,
    tile_rows: usize,
    /// The trees that it takes between barriers.
    batch: usize,
    near_keys: bool,
    near_trees: bool,
    local_bytes: usize,
}

impl Form {
    fn choose(limits: &Capabilities, trees: &Trees, row_bytes: usize, rows: usize) -> Self {
        let walks = 4;
        let threads = 256.min(limits.max_threads);
        // Fewer rows in a group, and so more slices, keep the device busy on a small batch.
        let busy_rows = (rows / (2 * limits.compute_units)).max(BAND);
        if let Some(depth) = trees.complete_depth.filter(|_| busy_rows >= threads / 2) {
            let walk_bytes = walks * (8 << depth);
            let room = limits.dynamic_local_memory.saturating_sub(threads * row_bytes);
            if walk_bytes <= room {
                let batch = (room.min(8192) / walk_bytes).max(1) * walks;
                let local_bytes = threads * row_bytes + batch * (8 << depth);
                return Self {
                    threads,
                    walks,
                    tile_rows: threads,
                    batch,
                    near_keys: true,
                    near_trees: true,
                    local_bytes,
                };
            }
        }
        let small = Self::sliced(threads, walks, limits.dynamic_local_memory, row_bytes, busy_rows);
        if small.is_none_or(|form| form.tile_rows < busy_rows.min(4 * BAND) / BAND * BAND)
            && limits.local_memory > 64 << 10
            && let Some(large) =
                Self::sliced(limits.max_threads, walks, limits.local_memory, row_bytes, busy_rows)
        {
            return large;
        }
        let far = || {
            Self::sliced(threads, walks, usize::MAX, 0, busy_rows.min(32))
                .map(|form| Self { near_keys: false, ..form })
        };
        small.or_else(far).expect("rows of no bytes fit")
    }

    /// The most rows, up to `most_rows`, whose keys fit in `room` bytes, with as many slices as possible.
    fn sliced(threads: usize, walks: usize, room: usize, row_bytes: usize, most_rows: usize) -> Option<Self> {
        let form = |tile_rows: usize| {
            let slices = threads / tile_rows;
            let (batch, exchanged) =
                if slices == 1 { (1 << 20, 0) } else { (slices * walks, slices * walks) };
            let local_bytes = tile_rows * (row_bytes + 4 * exchanged);
            Self { threads, walks, tile_rows, batch, near_keys: true, near_trees: false, local_bytes }
        };
        let forms = (1..=threads.min(most_rows) / BAND).rev().map(|bands| form(bands * BAND));
        forms.into_iter().find(|form| form.local_bytes <= room && 8 * (threads % form.tile_rows) <= threads)
    }
}

/// Queues the walk of `rows` rows. Values are added to `base`, or to what `target` holds; other contents
/// are listed there.
pub(super) fn launch(
    queue: &Queue,
    trees: &Trees,
    (keys, layout): (&Buffer<u32>, KeyLayout),
    base: Option<&Buffer<f32>>,
    target: Target<'_>,
) -> Result<()> {
    let limits = queue.device().capabilities();
    let form = Form::choose(limits, trees, 4 * layout.words as usize, target.rows);
    let declared = form.local_bytes > limits.dynamic_local_memory;
    let defines = [
        ("THREADS", form.threads),
        ("WALKS", form.walks),
        ("COMPLETE", trees.complete_depth.is_some().into()),
        ("SETS", trees.has_sets.into()),
        ("NEAR_KEYS", form.near_keys.into()),
        ("NEAR_TREES", form.near_trees.into()),
        (
            "LOCAL_WORDS",
            if declared { form.local_bytes.next_multiple_of(8192).min(limits.local_memory) / 4 } else { 0 },
        ),
    ];
    let mut kernel = queue.device().program(&[PREDICT_KEYS, PREDICT_WALK], &defines)?.kernel("walk")?;
    let job = Job {
        out_start: target.start as u64,
        rows: target.rows as u32,
        tile_rows: form.tile_rows as u32,
        slices: (form.threads / form.tile_rows) as u32,
        trees: trees.count as u32,
        batch: form.batch as u32,
        depth: trees.complete_depth.unwrap_or(0),
        columns: if trees.ends.is_empty() { trees.count } else { trees.ends.len() } as u32,
        padding: 0,
    };
    let grid = Grid::linear(target.rows.div_ceil(form.tile_rows), form.threads);
    let local = Local(if declared { 16 } else { form.local_bytes.max(16) });
    let Trees { words, roots, contents, ends, .. } = trees;
    queue.launch(
        &mut kernel,
        grid,
        (keys, layout, words, roots, contents, ends, base, job, target.buffer, local),
    )
}
