//! Prediction, in blocks of rows: a block's keys are worked out once, and then each tree takes all of it.

pub(crate) mod keys;

mod sweep;

mod walk;

use std::sync::{Arc, OnceLock};

use clboost_core::backend::{Answer, Predicting, Rows, Walker};
use clboost_core::data::Matrix;
use clboost_core::forest::flat::{FlatForest, FlatTree};
use clboost_core::{Error, Result};
use multiversion::multiversion;
use parking_lot::Mutex;

use self::keys::{Key, Keys, LANES, Ranker};
use self::sweep::{Plane, Sweeps, Swept};
use crate::Cpu;

/// Each thread is given at least this many splits to pass, which take about as long as waking it.
const STEPS_PER_THREAD: usize = 1 << 16;

/// Fewer rows than this are walked one by one, several trees at a time.
const LEAST_BLOCK: usize = 8;

/// A block is cut short of [`LANES`] rows if its keys and margins would take more bytes than this.
const BLOCK_BYTES: usize = 16 << 20;

impl Predicting for Cpu {
    fn walker(&self, forest: &Arc<FlatForest>) -> Result<Arc<dyn Walker>> {
        let ranker = Ranker::new(forest.clone());
        Ok(Arc::new(CpuWalker { cpu: self.clone(), forest: forest.clone(), ranker, sweeps: OnceLock::new() }))
    }
}

struct CpuWalker {
    cpu: Cpu,
    forest: Arc<FlatForest>,
    ranker: Ranker,
    /// Made by the first batch that is large enough to gain from them.
    sweeps: OnceLock<Sweeps>,
}

impl Walker for CpuWalker {
    fn predict(&self, rows: Rows<'_>, answer: Answer<'_>, out: &mut [f32]) -> Result<()> {
        let Rows::Host(matrix) = rows else {
            return Err(Error::device("cpu", "predict", "the rows are on another device"));
        };
        if self.forest.slots().are_narrow() {
            self.predict_blocks::<u8>(matrix, answer, out);
        } else {
            self.predict_blocks::<u32>(matrix, answer, out);
        }
        Ok(())
    }
}

impl CpuWalker {
    fn predict_blocks<K: Key>(&self, matrix: &Matrix<'_>, answer: Answer<'_>, out: &mut [f32]) {
        let (forest, rows) = (&*self.forest, matrix.rows());
        let (slots, columns) = (forest.slots().all().len(), answer.columns(forest));
        let steps = rows.saturating_mul(forest.steps() + 8 * (slots + forest.outputs()));
        let threads = (steps / STEPS_PER_THREAD).clamp(1, self.cpu.pool().current_num_threads());
        let most = BLOCK_BYTES / (slots * size_of::<K>() + forest.outputs() * size_of::<f32>());
        // A sweep takes as long for a few rows as for a full block, so it is not worth cutting one up.
        let sweeping = rows >= Sweeps::LEAST_ROWS && most >= LANES;
        let lanes = if sweeping { LANES } else { rows.div_ceil(threads).min(most).clamp(1, LANES) };
        let sweeps = sweeping.then(|| self.sweeps.get_or_init(|| Sweeps::new(forest)));

        let blocks = Mutex::new(out.chunks_mut(lanes * columns).enumerate());
        let take = || blocks.lock().next();
        let work = || {
            let mut block =
                Block { forest, sweeps, keys: Keys::<K>::new(&self.ranker, lanes), planes: Vec::new() };
            let mut sums = Vec::new();
            while let Some((index, out)) = take() {
                let rows = index * lanes..index * lanes + out.len() / columns;
                block.keys.fill(matrix, rows.clone());
                predict_block(&mut block, answer.of_rows(rows, forest.outputs()), &mut sums, out);
            }
        };
        self.cpu.on_threads(threads.min(rows.div_ceil(lanes)), work);
    }
}

impl Cpu {
    /// Runs `work` on this many threads at once, of which the caller's is one.
    pub(crate) fn on_threads(&self, threads: usize, work: impl Fn() + Sync) {
        if threads == 1 {
            return work();
        }
        self.pool().in_place_scope(|scope| {
            (1..threads).for_each(|_| scope.spawn(|_| work()));
            work();
        });
    }
}

/// Some rows' keys, and the trees to take them through.
struct Block<'a, K> {
    forest: &'a FlatForest,
    sweeps: Option<&'a Sweeps>,
    keys: Keys<'a, K>,
    planes: Vec<Plane>,
}

#[multiversion(targets = "simd")]
fn predict_block<K: Key>(block: &mut Block<'_, K>, answer: Answer<'_>, sums: &mut Vec<f32>, out: &mut [f32]) {
    let forest = block.forest;
    if let Some(sweeps) = block.sweeps {
        sweeps.prepare(&block.keys, &mut block.planes);
    }
    let Answer::Sums(base, finish) = answer else {
        let mut leaves = [0; LANES];
        for (index, tree) in forest.trees().iter().enumerate() {
            let swept = block.sweep(index);
            block.find_leaves(tree, swept, &mut leaves);
            for (row, &leaf) in out.chunks_exact_mut(forest.trees().len()).zip(&leaves) {
                row[index] = forest.leaf_numbers()[leaf as usize];
            }
        }
        return;
    };
    sums.resize(block.keys.rows() * forest.outputs(), 0.0);
    base.fill(sums);
    block.add_trees(sums);
    out.copy_from_slice(finish.apply(sums, forest.outputs()));
}

impl<'a, K: Key> Block<'a, K> {
    #[inline(always)]
    fn sweep(&mut self, tree: usize) -> Option<Swept<'a>> {
        self.sweeps?.sweep(tree, &self.keys, &mut self.planes)
    }

    /// Walks the part of a tree that was not swept.
    #[inline(always)]
    fn find_leaves(&self, tree: &FlatTree, swept: Option<Swept<'_>>, leaves: &mut [u32; LANES]) {
        match &swept {
            Some(swept) => {
                for (leaf, &exit) in leaves.iter_mut().zip(&swept.exits) {
                    *leaf = swept.nodes[usize::from(exit)];
                }
            }
            None => leaves[..self.keys.rows()].fill(tree.root),
        }
        walk::descend(self.forest, tree, swept.map_or(0, |swept| swept.levels), &self.keys, leaves);
    }

    #[inline(always)]
    fn add_trees(&mut self, margins: &mut [f32]) {
        let (forest, outputs, plain) = (self.forest, self.forest.outputs(), self.forest.has_plain_leaves());
        if self.keys.rows() < LEAST_BLOCK {
            for (row, margins) in margins.chunks_exact_mut(outputs).enumerate() {
                forest.add_keys(|slot| self.keys.get(slot, row), margins);
            }
            return;
        }
        let mut leaves = [0; LANES];
        for (index, tree) in forest.trees().iter().enumerate() {
            let swept = self.sweep(index);
            if let Some(swept) = swept.as_ref().filter(|swept| plain && swept.levels == tree.depth) {
                add(tree, outputs, &swept.exits, |exit| swept.values[usize::from(exit)], margins);
                continue;
            }
            self.find_leaves(tree, swept, &mut leaves);
            if plain {
                add(tree, outputs, &leaves, |leaf| forest.values()[leaf as usize], margins);
                continue;
            }
            for (row, margins) in margins.chunks_exact_mut(outputs).enumerate() {
                forest.add_leaf(tree, leaves[row], |slot| self.keys.get(slot, row), margins);
            }
        }
    }
}

/// Adds the value of each row's leaf to its margin for the tree's output.
#[inline(always)]
fn add<L: Copy>(
    tree: &FlatTree,
    outputs: usize,
    leaves: &[L],
    value: impl Fn(L) -> f32,
    margins: &mut [f32],
) {
    if outputs == 1 {
        for (margin, &leaf) in margins.iter_mut().zip(leaves) {
            *margin += value(leaf);
        }
    } else {
        for (row, &leaf) in margins.chunks_exact_mut(outputs).zip(leaves) {
            row[tree.output as usize] += value(leaf);
        }
    }
}
