//! Cutting rows into tasks for threads, and tasks into blocks that stay in the cache.

use std::ops::Range;

use clboost_core::math::ExactSum;
use rayon::prelude::*;

use crate::Cpu;

/// The rows that one vectorised loop takes.
pub const BLOCK: usize = 512;

/// Fewer values than this, some 20 µs of work, are not worth waking a thread for.
const LEAST_TASK: usize = 16_384;

/// A task has tables for each output, which fewer rows than this would not pay for.
const LEAST_ROWS: usize = 1024;

/// The tasks for each thread, so that one that starts late does not hold up the rest.
const TASKS_PER_THREAD: usize = 4;

/// `rows` in consecutive pieces of `size`.
pub fn pieces(rows: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    rows.clone().step_by(size).map(move |start| start..rows.end.min(start + size))
}

/// The rows of each task, where a row has `width` values.
pub fn tasks(cpu: &Cpu, rows: usize, width: usize) -> Vec<Range<usize>> {
    let threads = cpu.pool().current_num_threads();
    let count = if threads == 1 {
        1
    } else {
        (rows / (LEAST_TASK / width).max(LEAST_ROWS)).clamp(1, threads * TASKS_PER_THREAD)
    };
    pieces(0..rows, rows.div_ceil(count).max(1).next_multiple_of(64)).collect()
}

/// Each task with its rows of every column of `values`, which are by column and then row.
pub fn share<T>(tasks: Vec<Range<usize>>, mut values: &mut [T]) -> Vec<(Range<usize>, Vec<&mut [T]>)> {
    let mut shares: Vec<_> = tasks.into_iter().map(|rows| (rows, Vec::new())).collect();
    while !values.is_empty() {
        for (rows, columns) in &mut shares {
            columns.extend(values.split_off_mut(..rows.len()));
        }
    }
    shares
}

/// The result of `work` for each task: on this thread if there is only one.
pub fn run<T: Send, U: Send>(cpu: &Cpu, tasks: Vec<T>, work: impl Fn(T) -> U + Send + Sync) -> Vec<U> {
    if tasks.len() <= 1 {
        return tasks.into_iter().map(work).collect();
    }
    cpu.pool().install(|| tasks.into_par_iter().map(work).collect())
}

/// Adds pairs to their sums.
pub fn add_pairs(sums: &mut [ExactSum; 2], pairs: &[[f32; 2]]) {
    for pair in pairs {
        sums[0].add(pair[0]);
        sums[1].add(pair[1]);
    }
}

/// The sum of two pairs of sums.
pub fn plus(sums: [ExactSum; 2], more: &[ExactSum; 2]) -> [ExactSum; 2] {
    [sums[0].plus(&more[0]), sums[1].plus(&more[1])]
}
