//! Loops that look at each row alone.

use std::ops::Range;

use clboost_core::math::{ExactSum, flush, indicator, sqrt};
use clboost_core::train::scoring::{
    Cell, Inputs, MAGNITUDE_SHIFT, Magnitudes, Pass, Rule, Sample, chained, draw, importance, magnitude_term,
    weigh,
};
use clboost_core::train::{EXPONENTS, Exponents};
use multiversion::multiversion;

use super::CpuScores;
use super::blocks::{BLOCK, add_pairs, pieces, plus, run, share, tasks};
use super::predictions::predict;

/// Consecutive rows count into different tables, so that an increment seldom waits for the one before.
const TABLES: usize = 4;

/// One column of a block of rows.
struct Cells<'a> {
    predictions: &'a [f32],
    labels: [&'a [f32]; 2],
    column: f32,
    settings: [f32; 2],
}

impl Inputs<Cell<f32>> for Cells<'_> {
    #[inline(always)]
    fn at(&self, row: usize) -> Cell<f32> {
        Cell::new(
            self.predictions[row],
            [self.labels[0][row], self.labels[1][row]],
            self.column,
            self.settings,
        )
    }
}

/// The unweighted pairs of one column of a block.
#[multiversion(targets = "simd")]
fn apply(
    scores: &CpuScores,
    pass: &Pass,
    first_row: usize,
    column: usize,
    predictions: &[f32],
    pairs: &mut [[f32; 2]],
) {
    let count = pairs.len();
    let [lower, upper] = match pass.rule.reads_bounds() {
        true => [&scores.bounds[0][..], &scores.bounds[1]],
        false => [&scores.labels[scores.shape.label_offset(column)..]; 2],
    };
    let cells = Cells {
        predictions: &predictions[column * count..][..count],
        labels: [&lower[first_row..][..count], &upper[first_row..][..count]],
        column: column as f32,
        settings: pass.settings[column],
    };
    match &pass.rule {
        Rule::Formula(formula) => formula.apply_all(&cells, pairs),
        Rule::Custom(custom) => custom.apply_all(cells.predictions, cells.labels[0], pairs),
    }
}

/// What each row's pairs are multiplied by. Pairs that were `weighed` before only heed a weight of zero.
#[multiversion(targets = "simd")]
fn factors(scores: &CpuScores, rows: Range<usize>, weighed: bool, sample: Sample) -> [f32; BLOCK] {
    let mut factors = [1.0; BLOCK];
    for (factor, &weight) in factors.iter_mut().zip(scores.weights.get(rows.clone()).unwrap_or_default()) {
        *factor = if weighed { indicator(flush(weight) > 0.0) } else { weight };
    }
    for (piece, first) in scores.shape.numbering.pieces(rows.clone()) {
        let numbered = (first..).zip(&mut factors[piece.start - rows.start..piece.end - rows.start]);
        match sample {
            Sample::All => {}
            Sample::Uniform { key, rate } => {
                for (row, factor) in numbered {
                    *factor *= indicator::<f32>(draw(key, row) < rate);
                }
            }
            Sample::Important { key, rate } => {
                for ((row, factor), &magnitude) in numbered.zip(&scores.magnitudes[piece]) {
                    *factor *= importance(draw(key, row), magnitude, rate);
                }
            }
        }
    }
    factors
}

#[multiversion(targets = "simd")]
fn weigh_all(pairs: &mut [[f32; 2]], factors: &[f32]) {
    for (pair, &factor) in pairs.iter_mut().zip(factors) {
        *pair = weigh(*pair, factor);
    }
}

/// [`Scores::total`](clboost_core::backend::Scores::total).
pub fn total(scores: &CpuScores, pass: &Pass) -> Vec<[ExactSum; 2]> {
    let zeros = vec![[ExactSum::ZERO; 2]; pass.settings.len()];
    let parts = run(&scores.cpu, tasks(&scores.cpu, scores.shape.rows, scores.shape.outputs), |task| {
        let (mut sums, mut predictions, mut pairs) = (zeros.clone(), Vec::new(), [[0.0; 2]; BLOCK]);
        for rows in pieces(task, BLOCK) {
            predict(scores, pass.transform, rows.clone(), &mut predictions);
            let (factors, pairs) =
                (factors(scores, rows.clone(), false, Sample::All), &mut pairs[..rows.len()]);
            for (column, sums) in sums.iter_mut().enumerate() {
                apply(scores, pass, rows.start, column, &predictions, pairs);
                weigh_all(pairs, &factors);
                add_pairs(sums, pairs);
            }
        }
        sums
    });
    let sum = |column: usize| parts.iter().map(|part| &part[column]).fold(zeros[column], plus);
    (0..zeros.len()).map(sum).collect()
}

/// [`Scores::derive`](clboost_core::backend::Scores::derive).
pub fn derive(
    scores: &CpuScores,
    pass: Option<&Pass>,
    sample: Sample,
    gradients: &mut [[f32; 2]],
) -> Vec<Exponents> {
    let outputs = scores.shape.outputs;
    let shares = share(tasks(&scores.cpu, scores.shape.rows, outputs), gradients);
    let parts = run(&scores.cpu, shares, |(task, mut columns)| {
        let (mut counts, mut predictions) = (vec![[[[0u32; TABLES]; EXPONENTS]; 2]; outputs], Vec::new());
        for rows in pieces(task.clone(), BLOCK) {
            if let Some(pass) = pass {
                predict(scores, pass.transform, rows.clone(), &mut predictions);
            }
            let factors = factors(scores, rows.clone(), pass.is_none(), sample);
            for (column, (pairs, counts)) in columns.iter_mut().zip(&mut counts).enumerate() {
                let pairs = &mut pairs[rows.start - task.start..][..rows.len()];
                if let Some(pass) = pass {
                    apply(scores, pass, rows.start, column, &predictions, pairs);
                }
                weigh_all(pairs, &factors);
                count_exponents(pairs, counts);
            }
        }
        let join = |tables: &[u32; TABLES]| tables.iter().sum::<u32>();
        counts.iter().flatten().flatten().map(join).collect::<Vec<_>>()
    });
    let mut exponents = vec![[[0; EXPONENTS]; 2]; outputs];
    add_counts(exponents.as_flattened_mut().as_flattened_mut(), &parts);
    exponents.iter_mut().flatten().for_each(|counts| counts[0] = 0);
    exponents
}

fn count_exponents(pairs: &[[f32; 2]], counts: &mut [[[u32; TABLES]; EXPONENTS]; 2]) {
    let mut count = |pairs: &[[f32; 2]]| {
        for (table, pair) in pairs.iter().enumerate() {
            counts[0][usize::from((pair[0].to_bits() >> 23) as u8)][table] += 1;
            counts[1][usize::from((pair[1].to_bits() >> 23) as u8)][table] += 1;
        }
    };
    let (groups, rest) = pairs.as_chunks::<TABLES>();
    groups.iter().for_each(|group| count(group));
    count(rest);
}

fn add_counts(totals: &mut [i64], parts: &[Vec<u32>]) {
    for part in parts {
        totals.iter_mut().zip(part).for_each(|(total, &count)| *total += i64::from(count));
    }
}

/// [`Scores::chain`](clboost_core::backend::Scores::chain).
pub fn chain(scores: &CpuScores, gradients: &mut [[f32; 2]]) {
    let shares = share(tasks(&scores.cpu, scores.shape.rows, scores.shape.outputs), gradients);
    run(&scores.cpu, shares, |(task, mut columns)| {
        for output in (1..columns.len()).rev() {
            let (below, own) = columns.split_at_mut(output);
            chain_one(own[0], below[output - 1], &scores.margins[output * scores.shape.rows..][task.clone()]);
        }
    });
}

/// Passes an output's sums on to the output below, and then applies its own slope.
#[multiversion(targets = "simd")]
fn chain_one(sums: &mut [[f32; 2]], below: &mut [[f32; 2]], margins: &[f32]) {
    for (below, sum) in below.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
        *below += sum;
    }
    for (sum, &margin) in sums.iter_mut().zip(margins) {
        *sum = chained(*sum, margin);
    }
}

/// [`Scores::magnitudes`](clboost_core::backend::Scores::magnitudes).
pub fn magnitudes(scores: &CpuScores, gradients: &[[f32; 2]], magnitudes: &mut [f32]) -> Magnitudes {
    let mut totals: Magnitudes = bytemuck::Zeroable::zeroed();
    let shares = share(tasks(&scores.cpu, scores.shape.rows, scores.shape.outputs), magnitudes);
    let parts = run(&scores.cpu, shares, |(task, mut columns)| {
        measure(&gradients[task.start..], scores.shape.rows, columns[0]);
        let mut counts = vec![0; totals.len()];
        columns
            .swap_remove(0)
            .iter()
            .for_each(|size| counts[(size.abs().to_bits() >> MAGNITUDE_SHIFT) as usize] += 1);
        counts
    });
    add_counts(&mut totals, &parts);
    totals
}

#[multiversion(targets = "simd")]
fn measure(gradients: &[[f32; 2]], stride: usize, magnitudes: &mut [f32]) {
    magnitudes.fill(0.0);
    for column in gradients.chunks(stride) {
        for (sum, &pair) in magnitudes.iter_mut().zip(column) {
            *sum += magnitude_term(pair);
        }
    }
    for sum in magnitudes {
        *sum = sqrt(*sum);
    }
}
