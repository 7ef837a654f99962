//! Choosing the form of `walk.cl`, and launching it.

use bytemuck::{Pod, Zeroable};
use clboost_core::Result;
use clboost_kernels::{PREDICT_KEYS, PREDICT_WALK};

use super::Target;
use super::kernels::Kernels;
use super::keys::{BAND, KeyLayout};
use super::trees::Trees;
use crate::runtime::{Buffer, Capabilities, Grid, Local, Queue};

// These sizes were the quickest on an H100, with 500 trees of depth 8.

/// The threads in a work-group, unless it has room for twice as many rows, or takes all local memory.
const THREADS: usize = 256;

/// The trees that a thread walks at once; and those, if they are not linked, when threads share a row.
const WALKS: usize = 4;
const SLICED_WALKS: usize = 8;

/// Up to `FEW_ROWS` for each compute unit, a group takes only `FEW_TILE_ROWS`, so that more units share them.
const FEW_ROWS: usize = 6;
const FEW_TILE_ROWS: usize = 4;

/// The bytes of trees that each thread copies to local memory between barriers.
const TREE_BYTES_PER_THREAD: usize = 32;

/// The local memory of a work-group that leaves room for several more on a compute unit.
const SMALL_ROOM: usize = 48 << 10;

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
    tile_rows: usize,
    /// The trees that each thread walks at once.
    walks: usize,
    /// The trees that it takes between barriers.
    batch: usize,
    near_keys: bool,
    near_trees: bool,
    local_bytes: usize,
}

impl Form {
    fn choose(limits: &Capabilities, trees: &Trees, row_bytes: usize, rows: usize) -> Self {
        let threads = THREADS.min(limits.max_threads);
        let walks = if trees.size.is_some() { SLICED_WALKS } else { WALKS };
        if rows <= FEW_ROWS * limits.compute_units {
            return Self { near_keys: false, ..Self::with_slices(threads, walks, FEW_TILE_ROWS, 0) };
        }
        let small_room = limits.dynamic_local_memory.min(SMALL_ROOM);
        // Fewer rows in a group, and so more slices, keep the device busy on a small batch.
        let busy_rows = (rows / (2 * limits.compute_units)).max(BAND);
        let staged = |threads| Self::staged(threads, small_room, row_bytes, 4 * trees.size?);
        let sizes =
            [2 * threads, threads].into_iter().filter(|&size| size <= limits.max_threads.min(2 * busy_rows));
        if let Some(form) = sizes.filter_map(staged).next() {
            return form;
        }
        // With fewer bands than compute units, each unit runs one group, so that should be a large one.
        let threads = if rows <= BAND * limits.compute_units { limits.max_threads } else { threads };
        let small = Self::sliced(threads, walks, small_room, row_bytes, busy_rows);
        if small.is_none_or(|form| form.tile_rows < busy_rows.min(4 * BAND) / BAND * BAND)
            && limits.local_memory > small_room
            && let Some(large) =
                Self::sliced(limits.max_threads, walks, limits.local_memory, row_bytes, busy_rows)
        {
            return large;
        }
        small.unwrap_or(Self { near_keys: false, ..Self::with_slices(threads, walks, BAND, 0) })
    }

    /// A thread for each row, if its keys and some trees of `tree_bytes` each fit in `room` bytes.
    fn staged(threads: usize, room: usize, row_bytes: usize, tree_bytes: usize) -> Option<Self> {
        let fitting = room.checked_sub(threads * row_bytes)? / tree_bytes;
        let batch = fitting.min((threads * TREE_BYTES_PER_THREAD / tree_bytes).max(WALKS)) / WALKS * WALKS;
        let local_bytes = threads * row_bytes + batch * tree_bytes;
        (batch > 0).then_some(Self {
            threads,
            tile_rows: threads,
            walks: WALKS,
            batch,
            near_keys: true,
            near_trees: true,
            local_bytes,
        })
    }

    /// The most rows, up to `most_rows`, whose keys fit in `room` bytes and leave few threads idle.
    fn sliced(threads: usize, walks: usize, room: usize, row_bytes: usize, most_rows: usize) -> Option<Self> {
        let bands = (1..=threads.min(most_rows) / BAND).rev();
        let mut forms = bands.map(|bands| Self::with_slices(threads, walks, bands * BAND, row_bytes));
        forms.find(|form| form.local_bytes <= room && 8 * (threads % form.tile_rows) <= threads)
    }

    fn with_slices(threads: usize, walks: usize, tile_rows: usize, row_bytes: usize) -> Self {
        let slices = threads / tile_rows;
        let walks = if slices == 1 { WALKS } else { walks };
        let (batch, exchanged) = if slices == 1 { (1 << 30, 0) } else { (slices * walks, slices * walks) };
        let local_bytes = tile_rows * (row_bytes + size_of::<f32>() * exchanged);
        Self { threads, tile_rows, walks, batch, near_keys: true, near_trees: false, local_bytes }
    }
}

/// Queues the walk of `rows` rows. Values are added to `base`, or to what `target` holds; other contents
/// are listed there.
pub(super) fn launch(
    queue: &Queue,
    kernels: &Kernels,
    trees: &Trees,
    (keys, layout): (&Buffer<u32>, KeyLayout),
    base: Option<&Buffer<f32>>,
    target: Target<'_>,
) -> Result<()> {
    let limits = queue.device().capabilities();
    let form = Form::choose(limits, trees, 4 * layout.words as usize, target.rows);
    let declared = form.local_bytes > limits.dynamic_local_memory.min(SMALL_ROOM);
    let defines = [
        ("THREADS", form.threads),
        ("WALKS", form.walks),
        ("NARROW", (layout.packing > 0).into()),
        ("LAYOUT", trees.layout as usize),
        ("SETS", trees.has_sets.into()),
        ("NEAR_KEYS", form.near_keys.into()),
        ("NEAR_TREES", form.near_trees.into()),
        ("LOCAL_WORDS", if declared { limits.local_memory / 4 } else { 0 }),
    ];
    let mut kernel = kernels.get(queue, "walk", &[PREDICT_KEYS, PREDICT_WALK], &defines)?;
    let job = Job {
        out_start: target.start as u64,
        rows: target.rows as u32,
        tile_rows: form.tile_rows as u32,
        slices: (form.threads / form.tile_rows) as u32,
        trees: trees.count as u32,
        batch: form.batch as u32,
        depth: trees.size.map_or(0, |size| size.ilog2() - 1),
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
