//! Sorting many lists of keys at once.

use bytemuck::{Pod, Zeroable};
use clboost_core::Result;
use clboost_core::data::Key;

use super::{Job, THREADS};
use crate::OpenCl;
use crate::runtime::{Buffer, Grid};

/// The keys that a work-group sorts in local memory. With their weights they take 16 KB.
pub const TILE: usize = 2048;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Tile {
    start: u64,
    length: u32,
    first: u32,
}

/// Lists laid end to end.
pub struct Lists {
    /// Where each starts, and then the total.
    pub starts: Vec<usize>,
    pub keys: Buffer<Key>,
    /// One for each key, or none.
    pub weights: Buffer<f32>,
}

impl Lists {
    pub fn new(device: &OpenCl, starts: Vec<usize>, weighted: bool) -> Result<Self> {
        let total = starts[starts.len() - 1];
        Ok(Self {
            starts,
            keys: device.buffer(total)?,
            weights: device.buffer(if weighted { total } else { 0 })?,
        })
    }
}

impl Job {
    pub(super) fn sort(&self, mut lists: Lists) -> Result<Lists> {
        let tiles_of = |ends: &[usize]| {
            let (start, length) = (ends[0] as u64, (ends[1] - ends[0]) as u32);
            (0..length).step_by(TILE).map(move |first| Tile { start, length, first })
        };
        let tiles: Vec<_> = lists.starts.windows(2).flat_map(tiles_of).collect();
        let longest = tiles.iter().map(|tile| tile.length).max().unwrap_or(0);
        let (grid, tiles) = (Grid::linear(tiles.len(), THREADS), self.queue.buffer_from(&tiles)?);
        self.queue.launch(&mut self.kernel("sort_tiles")?, grid, (&tiles, &lists.keys, &lists.weights))?;

        let mut run = TILE as u32;
        if run < longest {
            let mut merged = Lists::new(self.device(), lists.starts.clone(), !lists.weights.is_empty())?;
            let mut kernel = self.kernel("merge_runs")?;
            while run < longest {
                let arguments = (&tiles, run, &lists.keys, &lists.weights, &merged.keys, &merged.weights);
                self.queue.launch(&mut kernel, grid, arguments)?;
                std::mem::swap(&mut lists, &mut merged);
                run *= 2;
            }
        }
        Ok(lists)
    }
}
