//! Adding vector leaves and linear leaves.

use bytemuck::{Pod, Zeroable};
use clboost_core::Result;
use clboost_core::forest::flat::{FlatForest, FlatTree, Term};
use clboost_kernels::{PREDICT_DOUBLE, PREDICT_KEYS, PREDICT_LEAVES};

use super::Target;
use super::keys::KeyLayout;
use crate::runtime::{Buffer, Grid, Queue};

/// `Leaves` of `leaves.cl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Job {
    out_start: u64,
    rows: u32,
    trees: u32,
    outputs: u32,
    padding: u32,
}

/// The leaves of a forest on a device.
pub(super) struct Leaves {
    outputs: usize,
    trees: Buffer<FlatTree>,
    values: Buffer<f32>,
    term_starts: Buffer<u32>,
    terms: Buffer<Term>,
}

impl Leaves {
    pub fn upload(queue: &Queue, forest: &FlatForest) -> Result<Self> {
        Ok(Self {
            outputs: forest.outputs(),
            trees: queue.buffer_from(forest.trees())?,
            values: queue.buffer_from(forest.values())?,
            term_starts: queue.buffer_from(forest.linear().map_or(&[], |linear| &linear.starts))?,
            terms: queue.buffer_from(forest.linear().map_or(&[], |linear| &linear.terms))?,
        })
    }

    /// Queues the adding of the leaves that a walk has `listed` to `base`, or to what `target` holds.
    pub fn add(
        &self,
        queue: &Queue,
        listed: &Buffer<f32>,
        (keys, layout): (&Buffer<u32>, KeyLayout),
        base: Option<&Buffer<f32>>,
        target: Target<'_>,
    ) -> Result<()> {
        let program = queue.device().program(&[PREDICT_DOUBLE, PREDICT_KEYS, PREDICT_LEAVES], &[])?;
        let Self { outputs, trees, values, term_starts, terms } = self;
        let job = Job {
            out_start: target.start as u64,
            rows: target.rows as u32,
            trees: trees.len() as u32,
            outputs: *outputs as u32,
            padding: 0,
        };
        let arguments = (listed, trees, values, term_starts, terms, keys, layout, base, job, target.buffer);
        queue.launch(
            &mut program.kernel("add_leaves")?,
            Grid::covering(target.rows * outputs, 256),
            arguments,
        )
    }
}
