//! Turning a page's values into keys, laid out as `keys.cl` describes.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use clboost_core::forest::flat::{FlatForest, Ordered, Slots};
use clboost_core::{Error, Result};
use clboost_kernels::{PREDICT_DOUBLE, PREDICT_KEYS, PREDICT_RANK};

use super::kernels::Kernels;
use super::lazy::Lazy;
use super::rows::{Arrangement, Page};
use crate::runtime::{Buffer, Grid, Queue};

/// The rows whose keys are stored together.
pub(crate) const BAND: usize = 32;

const THREADS: usize = 256;
const TILE_SLOTS: usize = 32;

/// Up to this many keys for each compute unit, a thread for each key is quicker than tiles, on an H100.
const FEW_KEYS: usize = 6 << 10;

/// `KeyLayout` of `keys.cl`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct KeyLayout {
    /// The 32-bit words of each row.
    pub words: u32,
    /// 2 for narrow keys, 0 for wide ones.
    pub packing: u32,
    slot_bits: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Dense {
    start: u64,
    column_step: u64,
    row_step: u32,
    rows: u32,
    slot_count: u32,
    tiles_each: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Sparse {
    first_row: u32,
    rows: u32,
    features: u32,
}

/// `Slot` of `rank.cl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct HeapSlot {
    feature: u32,
    missing_key: u32,
    first: u32,
    shape: u32,
}

/// A forest's slots on a device.
pub(crate) struct Ranker {
    forest: Arc<FlatForest>,
    pub layout: KeyLayout,
    kernels: Kernels,
    /// The slots and their thresholds, for values in single and in double precision.
    tables: [Lazy<(Buffer<HeapSlot>, Buffer<u32>)>; 2],
    /// Where each feature's slots start, and the words of an empty row.
    sparse: Lazy<[Buffer<u32>; 2]>,
}

impl Ranker {
    pub fn new(forest: Arc<FlatForest>) -> Self {
        let packing = if forest.slots().are_narrow() { 2 } else { 0 };
        let words = forest.slots().all().len().div_ceil(1 << packing) as u32;
        let layout = KeyLayout { words, packing, slot_bits: forest.slot_bits() };
        Self {
            forest,
            layout,
            kernels: Kernels::default(),
            tables: Default::default(),
            sparse: Lazy::default(),
        }
    }

    /// Queues the making of the keys of some rows of `page`. They must take less than 2^32 words.
    pub fn keys(&self, queue: &Queue, page: &Page, rows: Range<usize>) -> Result<Buffer<u32>> {
        let (device, slots) = (queue.device(), self.forest.slots());
        let keys = device.buffer(rows.len().next_multiple_of(BAND) * self.layout.words as usize)?;
        if keys.is_empty() {
            return Ok(keys);
        }
        let (slot_buffer, edges) = self.tables[usize::from(page.double)].get(queue, || {
            if page.double { heaps::<f64>(queue, slots) } else { heaps::<f32>(queue, slots) }
        })?;
        let sources = [PREDICT_DOUBLE, PREDICT_KEYS, PREDICT_RANK];
        let defines = [
            ("DOUBLE", page.double.into()),
            ("LINEAR", self.forest.linear().is_some().into()),
            ("NARROW", slots.are_narrow().into()),
        ];
        let kernel = |name| self.kernels.get(queue, name, &sources, &defines);
        let (row_step, column_step) = match &page.arrangement {
            Arrangement::RowMajor => (page.columns, 1),
            Arrangement::ColumnMajor => (1, page.rows),
            Arrangement::Csr(parts) => {
                let [offsets, indices] = &**parts;
                let [starts, absent] = self.sparse.get(queue, || self.sparse_tables(queue))?;
                let filling = (absent, self.layout, keys.len() as u32, &keys);
                queue.launch(&mut kernel("fill_absent")?, Grid::covering(keys.len(), THREADS), filling)?;
                let (first_row, features) = (rows.start as u32, starts.len() as u32 - 1);
                let sparse = Sparse { first_row, rows: rows.len() as u32, features };
                queue.launch(
                    &mut kernel("rank_sparse")?,
                    Grid::covering(32 * rows.len(), THREADS),
                    (&page.values, offsets, indices, sparse, starts, slot_buffer, edges, self.layout, &keys),
                )?;
                return Ok(keys);
            }
        };
        let row_tiles = rows.len().div_ceil(if page.double { 2 * BAND } else { 4 * BAND });
        let slot_tiles = slots.all().len().div_ceil(TILE_SLOTS);
        // A group reads its thresholds once, so it takes several tiles if that leaves enough groups.
        let tiles_each = (row_tiles * slot_tiles / (16 * device.capabilities().compute_units)).clamp(1, 8);
        let dense = Dense {
            start: (rows.start * row_step) as u64,
            column_step: column_step as u64,
            row_step: row_step as u32,
            rows: rows.len() as u32,
            slot_count: slots.all().len() as u32,
            tiles_each: tiles_each as u32,
        };
        let count = rows.len().next_multiple_of(BAND) * slots.all().len();
        let (name, grid) = if count <= FEW_KEYS * device.capabilities().compute_units {
            ("rank_few", Grid::covering(count, THREADS))
        } else {
            ("rank_dense", Grid::linear(row_tiles.div_ceil(tiles_each) * slot_tiles, THREADS))
        };
        queue.launch(
            &mut kernel(name)?,
            grid,
            (&page.values, dense, slot_buffer, edges, self.layout, &keys),
        )?;
        Ok(keys)
    }

    fn sparse_tables(&self, queue: &Queue) -> Result<[Buffer<u32>; 2]> {
        let (slots, per_word) = (self.forest.slots(), 1 << self.layout.packing);
        let mut absent = vec![0; self.layout.words as usize];
        for (slot, key) in slots.absent_keys().enumerate() {
            absent[slot / per_word] |= key << (slot % per_word * 8);
        }
        Ok([queue.buffer_from(&slots.feature_starts())?, queue.buffer_from(&absent)?])
    }
}

/// Uploads the slots, and their thresholds for values of type `T` as the heaps that `rank.cl` searches.
fn heaps<T: Ordered>(queue: &Queue, slots: &Slots) -> Result<(Buffer<HeapSlot>, Buffer<u32>)> {
    let greatest: T::Order = bytemuck::pod_read_unaligned(&[u8::MAX; 8][..size_of::<T>()]);
    let (mut heap_slots, mut edges) = (Vec::new(), Vec::new());
    for slot in slots.all() {
        let sorted = &T::thresholds(slots)[slot.thresholds()];
        let levels = (sorted.len() + 1).next_power_of_two().ilog2();
        let (first, shape) = (edges.len() as u32, 4 * levels + slot.kind() as u32);
        heap_slots.push(HeapSlot { feature: slot.feature, missing_key: slot.missing_key, first, shape });
        edges.push(greatest);
        for gap in (1..=levels).rev().map(|height| 1 << height) {
            let level = (gap / 2 - 1..1 << levels).step_by(gap);
            edges.extend(level.map(|at: usize| sorted.get(at).unwrap_or(&greatest)));
        }
    }
    // A search ends one level below the last, at an offset in bytes of 32 bits.
    if size_of_val(&*edges) > i32::MAX as usize {
        return Err(Error::Limit("the trees' distinct thresholds take more than 2 GB; use the CPU".into()));
    }
    Ok((queue.buffer_from(&heap_slots)?, queue.buffer_from(bytemuck::cast_slice(&edges))?))
}
