//! Prediction, in blocks of rows: a block's keys are worked out once, and then each tree takes all of it.

pub(crate) mod keys;

mod sweep;

mod walk;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use clboost_core::backend::{Answer, Predicting, Rows, Walker};
use clboost_core::data::Matrix;
use clboost_core::forest::flat::{FlatForest, FlatTree};
use clboost_core::{Error, Result};
use multiversion::multiversion;
use parking_lot::Mutex;

use self::keys::{Key, Keys, LANES, Ranker};
use self::sweep::Sweeps;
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
        let even = if Sweeps::suit(forest, rows) { LANES } else { rows.div_ceil(threads) };
        let lanes = even.min(most).clamp(1, LANES);
        let sweeps = (lanes == LANES && Sweeps::suit(forest, rows))
            .then(|| self.sweeps.get_or_init(|| Sweeps::new(forest)));

        let blocks = Mutex::new(out.chunks_mut(lanes * columns).enumerate());
        let take = || blocks.lock().next();
        let work = || {
            let (mut keys, mut sums) = (Keys::<K>::new(&self.ranker, lanes), Vec::new());
            while let Some((index, out)) = take() {
                let rows: Range<usize> = index * lanes..index * lanes + out.len() / columns;
                keys.fill(matrix, rows.clone());
                let block = Block { forest, sweeps, keys: &keys };
                predict_block(&block, answer.of_rows(rows, forest.outputs()), &mut sums, out);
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
    keys: &'a Keys<'a, K>,
}

#[multiversion(targets = "simd")]
fn predict_block<K: Key>(block: &Block<'_, K>, answer: Answer<'_>, spare: &mut Vec<f32>, out: &mut [f32]) {
    let (forest, rows) = (block.forest, block.keys.rows());
    let Answer::Sums(base, finish) = answer else {
        let mut leaves = [0; LANES];
        for index in 0..forest.trees().len() {
            block.find_leaves(index, &mut leaves);
            for (row, &leaf) in out.chunks_exact_mut(forest.trees().len()).zip(&leaves) {
                row[index] = forest.leaf_numbers()[leaf as usize];
            }
        }
        return;
    };
    spare.resize(rows * forest.outputs(), 0.0);
    base.fill(spare);
    block.add_trees(spare);
    out.copy_from_slice(finish.apply(spare, forest.outputs()));
}

impl<K: Key> Block<'_, K> {
    #[inline(always)]
    fn find_leaves(&self, tree: usize, leaves: &mut [u32; LANES]) {
        match self.sweeps.and_then(|sweeps| sweeps.of(tree, self.keys.rows())) {
            Some(sweep) => {
                let exits = sweep.exits(self.keys.bytes());
                leaves.iter_mut().zip(exits).for_each(|(leaf, exit)| *leaf = sweep.nodes[usize::from(exit)]);
            }
            None => walk::find_leaves(self.forest, &self.forest.trees()[tree], self.keys, leaves),
        }
    }

    #[inline(always)]
    fn add_trees(&self, margins: &mut [f32]) {
        let (forest, keys, outputs) = (self.forest, self.keys, self.forest.outputs());
        if keys.rows() < LEAST_BLOCK {
            for (row, margins) in margins.chunks_exact_mut(outputs).enumerate() {
                forest.add_keys(|slot| keys.get(slot, row), margins);
            }
            return;
        }
        let mut leaves = [0; LANES];
        for (index, tree) in forest.trees().iter().enumerate() {
            if !forest.has_plain_leaves() {
                self.find_leaves(index, &mut leaves);
                for (row, margins) in margins.chunks_exact_mut(outputs).enumerate() {
                    forest.add_leaf(tree, leaves[row], |slot| keys.get(slot, row), margins);
                }
            } else if let Some(sweep) = self.sweeps.and_then(|sweeps| sweeps.of(index, keys.rows())) {
                add(
                    tree,
                    outputs,
                    &sweep.exits(keys.bytes()),
                    |exit| sweep.values[usize::from(exit)],
                    margins,
                );
            } else {
                walk::find_leaves(forest, tree, keys, &mut leaves);
                add(tree, outputs, &leaves, |leaf| forest.values()[leaf as usize], margins);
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
