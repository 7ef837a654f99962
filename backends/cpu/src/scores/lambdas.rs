//! The meetings of rows in LambdaMART.

use std::ops::Range;

use clboost_core::train::scoring::{Entry, PAIR_LANES, PAIR_UNITS, Scan, draw_partner, lambda};
use clboost_core::train::{Numbering, RankingMeasure};
use multiversion::multiversion;

use super::lineup::Line;
use super::walk::scan;

type Lanes = [f32; PAIR_LANES];

/// Consecutive ranks of a segment, field by field.
#[derive(Clone, Copy, Default)]
struct Bundle {
    predictions: Lanes,
    labels: Lanes,
    pairs: [Lanes; 2],
    /// The gradient, the hessian and the gradients' magnitude, from the rows above.
    sums: [Lanes; 3],
}

#[inline(always)]
fn entry(line: &Line, pairs: &[[f32; 2]], position: usize) -> Entry<f32> {
    Entry { prediction: line.predictions[position], label: line.labels[position], pair: pairs[position] }
}

fn is_spread(line: &Line, segment: &Range<usize>) -> bool {
    line.predictions[segment.start] != line.predictions[segment.end - 1]
}

/// [`Pairing::Top`](clboost_core::train::scoring::Pairing::Top).
#[multiversion(targets = "simd")]
pub fn top(
    line: &Line,
    measure: RankingMeasure,
    damped: bool,
    top: usize,
    pairs: &mut [[f32; 2]],
    asides: &mut [f32],
) {
    let (mut bundles, mut magnitudes) = (Vec::new(), Vec::new());
    for (segment, aside) in line.segments.iter().zip(asides) {
        let (size, damped) = (segment.len(), damped && is_spread(line, segment));
        bundles.clear();
        bundles.resize(size.div_ceil(PAIR_LANES), Bundle::default());
        for (rank, position) in segment.clone().enumerate() {
            let (bundle, lane) = (&mut bundles[rank / PAIR_LANES], rank % PAIR_LANES);
            bundle.predictions[lane] = line.predictions[position];
            bundle.labels[lane] = line.labels[position];
            [bundle.pairs[0][lane], bundle.pairs[1][lane]] = pairs[position];
        }
        magnitudes.clear();
        for (rank, position) in segment.clone().enumerate() {
            let mut below = [0.0; 2];
            if rank < top {
                let (above, ranks) = (entry(line, pairs, position), rank + 1..size);
                // Each arm names its measure again, so that its loop is compiled for that formula alone.
                below = match measure {
                    RankingMeasure::Pairwise => {
                        meet(RankingMeasure::Pairwise, above, &mut bundles, ranks, damped)
                    }
                    RankingMeasure::Ndcg => meet(RankingMeasure::Ndcg, above, &mut bundles, ranks, damped),
                    RankingMeasure::Map => meet(RankingMeasure::Map, above, &mut bundles, ranks, damped),
                };
            }
            let (sums, lane) = (&bundles[rank / PAIR_LANES].sums, rank % PAIR_LANES);
            pairs[position] = [sums[0][lane] + below[0], sums[1][lane] + below[1]];
            magnitudes.push([sums[2][lane], 0.0]);
        }
        scan(Scan::Sum, &mut magnitudes);
        *aside = magnitudes[size - 1][0];
    }
}

/// Adds the meetings of a top row to the sums of the rows at `ranks`, and returns its own.
#[inline(always)]
fn meet(
    measure: RankingMeasure,
    above: Entry<f32>,
    bundles: &mut [Bundle],
    ranks: Range<usize>,
    damped: bool,
) -> [f32; 2] {
    let mut own = [[0.0; PAIR_LANES]; 2];
    for (index, bundle) in bundles.iter_mut().enumerate().skip(ranks.start / PAIR_LANES) {
        let first = (index * PAIR_LANES) as u32;
        let [gradients, hessians] = &mut own;
        for lane in 0..PAIR_LANES {
            let pair = [bundle.pairs[0][lane], bundle.pairs[1][lane]];
            let below = Entry { prediction: bundle.predictions[lane], label: bundle.labels[lane], pair };
            let [gradient, hessian] = lambda(measure, above, below, damped);
            let meets = (first + lane as u32).wrapping_sub(ranks.start as u32) < ranks.len() as u32;
            let (gradient, hessian) = (if meets { gradient } else { 0.0 }, if meets { hessian } else { 0.0 });
            gradients[lane] += gradient;
            hessians[lane] += hessian;
            bundle.sums[0][lane] -= gradient;
            bundle.sums[1][lane] += hessian;
            bundle.sums[2][lane] += gradient.abs();
        }
    }
    [own[0].iter().fold(0.0, |sum, part| sum + part), own[1].iter().fold(0.0, |sum, part| sum + part)]
}

/// How rows draw their partners.
pub struct Draws<'a> {
    pub count: u32,
    pub key: u64,
    /// The shard's rows in the order of their labels, from the line's first position on.
    pub by_label: &'a [u32],
    /// Of the shard's rows.
    pub numbering: &'a Numbering,
}

/// [`Pairing::Drawn`](clboost_core::train::scoring::Pairing::Drawn).
pub fn drawn(line: &Line, measure: RankingMeasure, damped: bool, draws: &Draws<'_>, pairs: &mut [[f32; 2]]) {
    let mut positions = vec![0; pairs.len()];
    line.rows.iter().enumerate().for_each(|(position, &row)| positions[row as usize] = position);
    let position = |row: u32| positions[row as usize - line.first_row];
    let mut sums = vec![[0i64; 2]; pairs.len()];
    for segment in &line.segments {
        let (by_label, damped) = (&draws.by_label[segment.clone()], damped && is_spread(line, segment));
        let mut alike = 0..0;
        for rows in by_label.chunk_by(|&a, &b| line.labels[position(a)] == line.labels[position(b)]) {
            alike = alike.end..alike.end + rows.len() as u32;
            for &row in rows.iter().filter(|_| rows.len() < by_label.len()) {
                for nth in 0..draws.count {
                    let number = draws.numbering.of(row as usize);
                    let partner = draw_partner(draws.key, number, nth, alike.clone(), by_label.len() as u32);
                    let (own, other) = (position(row), position(by_label[partner as usize]));
                    let (above, below) = (own.min(other), own.max(other));
                    let pair = lambda(measure, entry(line, pairs, above), entry(line, pairs, below), damped);
                    let [gradient, hessian] = pair.map(|value| (value * PAIR_UNITS) as i64);
                    for (at, gradient) in [(above, gradient), (below, -gradient)] {
                        sums[at] = [sums[at][0].wrapping_add(gradient), sums[at][1].wrapping_add(hessian)];
                    }
                }
            }
        }
    }
    pairs.iter_mut().zip(sums).for_each(|(pair, sums)| *pair = sums.map(|sum| sum as f32 / PAIR_UNITS));
}
