//! Gathering and sorting the columns' samples, a block of columns at a time.

use std::ops::Range;

use clboost_core::backend::{SamplePart, TakeSample};
use clboost_core::data::sketch::{Draw, Sample};
use clboost_core::data::{Key, MISSING, Matrix, Number, key_of};
use clboost_core::with_values;
use rayon::prelude::*;

use super::cells::{pieces, visit_present};

/// The columns of a dense block: one cache line of a row.
const DENSE_BLOCK: usize = 16;

/// Sparse entries are dealt to this many blocks, whose ends all stay in cache.
const SPARSE_BLOCKS: usize = 256;

/// Adds a value of the row at this place in the draw.
#[inline(always)]
fn push(sample: &mut Sample, key: Key, draw: &Draw<'_>, drawn: usize) {
    sample.keys.push(key);
    if let Some(weights) = &draw.weights {
        sample.weights.push(weights[drawn]);
    }
}

pub fn sample(matrix: &Matrix<'_>, draw: &Draw<'_>, take: &TakeSample<'_>) {
    let hand_over = |block: Range<usize>, samples: Vec<Sample>| {
        for (column, mut sample) in block.zip(samples).filter(|(_, sample)| !sample.keys.is_empty()) {
            sample.sort();
            take(SamplePart { column, keys: &sample.keys, weights: &sample.weights, is_all: true });
        }
    };
    let (columns, threads) = (matrix.columns(), rayon::current_num_threads());
    if !matrix.is_sparse() {
        let blocks = pieces(columns, columns.div_ceil(threads).min(DENSE_BLOCK));
        return blocks.for_each(|block| hand_over(block.clone(), gather_dense(matrix, draw, block)));
    }

    let width = columns.div_ceil(SPARSE_BLOCKS).next_power_of_two();
    let shares = pieces(draw.rows.len(), draw.rows.len().div_ceil(2 * threads).min(u32::MAX as usize));
    let dealt: Vec<_> = shares.map(|share| (share.start, deal_sparse(matrix, draw, share, width))).collect();
    pieces(columns, width).enumerate().for_each(|(at, block)| {
        let mut samples = vec![Sample::default(); block.len()];
        for (first, blocks) in &dealt {
            for &(column, key, drawn) in &blocks[at] {
                push(&mut samples[column as usize - block.start], key, draw, first + drawn as usize);
            }
        }
        hand_over(block, samples);
    });
}

fn gather_dense(matrix: &Matrix<'_>, draw: &Draw<'_>, block: Range<usize>) -> Vec<Sample> {
    let mut samples = vec![Sample::default(); block.len()];
    let (bars, [row_step, column_step]) = (&draw.bars[block.clone()], matrix.steps());
    let highest = bars.iter().copied().max().unwrap_or(0);
    with_values!(matrix, |values| {
        for (drawn, (row, &ticket)) in draw.rows.iter().zip(&draw.tickets).enumerate() {
            if ticket >= highest {
                continue;
            }
            for ((column, &bar), sample) in block.clone().zip(bars).zip(&mut samples) {
                let key = key_of(values[row * row_step + column * column_step].single(), matrix.missing());
                if ticket < bar && key != MISSING {
                    push(sample, key, draw, drawn);
                }
            }
        }
    });
    samples
}

/// The sampled entries of a share of the draw, by block: column, key and position in the share.
fn deal_sparse(
    matrix: &Matrix<'_>,
    draw: &Draw<'_>,
    share: Range<usize>,
    width: usize,
) -> Vec<Vec<(u32, Key, u32)>> {
    let mut blocks = vec![Vec::new(); SPARSE_BLOCKS];
    for (position, drawn) in share.enumerate() {
        visit_present(matrix, draw.rows[drawn], |column, key| {
            if draw.tickets[drawn] < draw.bars[column] {
                blocks[column >> width.trailing_zeros()].push((column as u32, key, position as u32));
            }
        });
    }
    blocks
}
