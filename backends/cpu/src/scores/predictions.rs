//! The predictions of a block of rows.

use std::borrow::Cow;
use std::ops::Range;

use clboost_core::forest::Transform;
use clboost_core::math::Real;
use multiversion::multiversion;

use super::CpuScores;
use super::blocks::{BLOCK, pieces, run, share, tasks};

/// The predictions of all the rows, by column and then row.
pub fn predict_all(scores: &CpuScores, transform: Transform) -> Cow<'_, [f32]> {
    if transform == Transform::Identity {
        return Cow::from(&scores.margins);
    }
    let mut all = vec![0.0; scores.margins.len()];
    let shares = share(tasks(&scores.cpu, scores.shape.rows, scores.shape.outputs), &mut all);
    run(&scores.cpu, shares, |(task, mut columns)| {
        let mut block = Vec::new();
        for rows in pieces(task.clone(), BLOCK) {
            predict(scores, transform, rows.clone(), &mut block);
            for (column, values) in columns.iter_mut().zip(block.chunks(rows.len())) {
                column[rows.start - task.start..][..rows.len()].copy_from_slice(values);
            }
        }
    });
    all.into()
}

/// Replaces `predictions` by those of at most [`BLOCK`] rows, by column and then row.
#[multiversion(targets = "simd")]
pub fn predict(scores: &CpuScores, transform: Transform, rows: Range<usize>, predictions: &mut Vec<f32>) {
    let count = rows.len();
    predictions.clear();
    for margins in scores.margins.chunks(scores.shape.rows) {
        predictions.extend_from_slice(&margins[rows.clone()]);
    }
    match transform {
        Transform::Softmax => softmax(predictions, count),
        Transform::ArgMax => {
            let mut classes = [0.0; BLOCK];
            let (greatest, others) = predictions.split_at_mut(count);
            for (class, margins) in (1..).zip(others.chunks(count)) {
                for ((best, greatest), &margin) in classes.iter_mut().zip(&mut *greatest).zip(margins) {
                    *best = f32::select(*greatest < margin, class as f32, *best);
                    *greatest = margin.greater(*greatest);
                }
            }
            greatest.copy_from_slice(&classes[..count]);
        }
        Transform::Sort => {
            for sorted in 1..scores.shape.outputs {
                for column in (0..sorted).rev() {
                    let (left, right) = predictions[column * count..].split_at_mut(count);
                    for (left, right) in left.iter_mut().zip(right) {
                        let swap = *right < *left;
                        (*left, *right) =
                            (f32::select(swap, *right, *left), f32::select(swap, *left, *right));
                    }
                }
            }
        }
        Transform::Ascend => {
            for column in 1..scores.shape.outputs {
                let (before, margins) = predictions[(column - 1) * count..].split_at_mut(count);
                for (margin, before) in margins.iter_mut().zip(before) {
                    *margin = *before + Transform::Ascend.each(*margin);
                }
            }
        }
        _ => {
            transform.apply_rows(predictions, 1);
        }
    }
}

#[inline(always)]
fn softmax(margins: &mut [f32], count: usize) {
    let (mut greatest, mut sums) = ([f32::NEG_INFINITY; BLOCK], [0.0; BLOCK]);
    for column in margins.chunks(count) {
        for (greatest, margin) in greatest.iter_mut().zip(column) {
            *greatest = margin.greater(*greatest);
        }
    }
    for column in margins.chunks_mut(count) {
        for ((margin, greatest), sum) in column.iter_mut().zip(&greatest).zip(&mut sums) {
            *margin = Transform::Softmax.each(*margin - greatest);
            *sum += *margin;
        }
    }
    for sum in &mut sums[..count] {
        *sum = sum.reciprocal();
    }
    for column in margins.chunks_mut(count) {
        for (power, share) in column.iter_mut().zip(&sums) {
            *power *= share;
        }
    }
}
