//! Explanation, in blocks of rows. Each row's sums are kept in double precision and added in job order.

mod approximate;

mod exact;

mod interventional;

use clboost_core::Result;
use clboost_core::backend::Explaining;
use clboost_core::data::Matrix;
use clboost_core::explain::{Method, Task};
use parking_lot::Mutex;

use crate::Cpu;
use crate::predict::keys::{Key, Keys, Ranker};

/// The most rows in a block.
const LANES: usize = 16;

/// Each thread is given at least this many steps, which take about as long as waking it.
const STEPS_PER_THREAD: usize = 1 << 16;

/// The sums of a block: cell after cell, each with one number for each row.
struct Sums {
    numbers: Vec<f64>,
    rows: usize,
}

impl Sums {
    #[inline(always)]
    fn add_one(&mut self, cell: usize, row: usize, term: f64) {
        self.numbers[cell * self.rows + row] += term;
    }

    #[inline(always)]
    fn add(&mut self, cell: usize, terms: &[f32; LANES]) {
        let sums = &mut self.numbers[cell * self.rows..][..self.rows];
        match sums.first_chunk_mut::<LANES>() {
            Some(sums) => (0..LANES).for_each(|lane| sums[lane] += f64::from(terms[lane])),
            None => sums.iter_mut().zip(terms).for_each(|(sum, &term)| *sum += f64::from(term)),
        }
    }
}

impl Explaining for Cpu {
    fn explain(&self, task: &Task<'_>, rows: &Matrix<'_>, out: &mut [f32]) -> Result<()> {
        if task.plan.forest.slots().are_narrow() {
            self.explain_blocks::<u8>(task, rows, out);
        } else {
            self.explain_blocks::<u32>(task, rows, out);
        }
        Ok(())
    }
}

impl Cpu {
    fn explain_blocks<K: Key>(&self, task: &Task<'_>, matrix: &Matrix<'_>, out: &mut [f32]) {
        let (ranker, columns) = (Ranker::new(task.plan.forest.clone()), task.columns());
        let cells = task.cells() * task.plan.forest.outputs();
        let steps = matrix.rows().saturating_mul(task.steps().saturating_add(4 * cells));
        let threads = (steps / STEPS_PER_THREAD).clamp(1, self.pool().current_num_threads());
        // A sweep takes as long for one row as for a full block; walks are worth sharing out more finely.
        let even = if matches!(task.method, Method::Exact) { LANES } else { matrix.rows().div_ceil(threads) };
        let lanes = even.min(LANES);

        let blocks = Mutex::new(out.chunks_mut(lanes * columns).enumerate());
        let take = || blocks.lock().next();
        let work = || {
            let mut keys = Keys::<K>::new(&ranker, LANES);
            let (mut sums, mut row_sums) = (Sums { numbers: Vec::new(), rows: 0 }, Vec::new());
            while let Some((index, out)) = take() {
                let (first, rows) = (index * lanes, out.len() / columns);
                keys.fill(matrix, first..first + rows);
                sums.rows = rows;
                sums.numbers.clear();
                sums.numbers.resize(cells * rows, 0.0);
                match task.method {
                    Method::Exact => exact::add(task, &keys, &mut sums),
                    Method::Approximate => approximate::add(task, &keys, &mut sums),
                    Method::Interventional(background) => {
                        interventional::add(task, &keys, (background, &ranker), &mut sums);
                    }
                }
                for (row, out) in out.chunks_exact_mut(columns).enumerate() {
                    row_sums.clear();
                    row_sums.extend(sums.numbers[row..].iter().step_by(rows).map(|&sum| sum as f32));
                    task.finish(first + row, &row_sums, out);
                }
            }
        };
        self.on_threads(threads.min(matrix.rows().div_ceil(lanes)), work);
    }
}
