//! Steps along sorted rows. Each task takes some whole segments through all the steps.

use std::ops::Range;
use std::sync::Arc;

use clboost_core::forest::Transform;
use clboost_core::math::{ExactSum, flush};
use clboost_core::train::scoring::{
    Inputs, Lineup, Order, Pairing, Place, PlaceFormula, SCAN_RADIX, Scan, Step, Walk,
};
use multiversion::multiversion;

use super::blocks::{add_pairs, pieces, plus, run, share};
use super::lineup::{LONG, Line};
use super::predictions::predict_all;
use super::{CpuScores, lambdas};

/// A task ends with the first segment that brings it to this many rows, which keeps it in the cache.
const TASK_ROWS: u32 = 4096;

/// The positions that one vectorised loop takes.
const BLOCK: usize = 128;

/// [`Scores::walk_totals`](clboost_core::backend::Scores::walk_totals).
pub fn totals(scores: &mut CpuScores, transform: Transform, walks: &[Walk]) -> Vec<[ExactSum; 2]> {
    let walkers: Vec<_> = walks.iter().map(|walk| Walker::new(scores, walk)).collect();
    let predictions = predict_all(scores, transform);
    let total = |walker: Walker<'_>| {
        let parts = run(&scores.cpu, walker.tasks(), |task| {
            let mut sums = [ExactSum::ZERO; 2];
            add_pairs(&mut sums, &walker.walk(scores, &predictions, task).1);
            sums
        });
        parts.iter().fold([ExactSum::ZERO; 2], plus)
    };
    walkers.into_iter().map(total).collect()
}

/// [`Scores::walk_gradients`](clboost_core::backend::Scores::walk_gradients).
pub fn gradients(scores: &mut CpuScores, walk: &Walk) {
    let walker = Walker::new(scores, walk);
    scores.with_gradients(|scores, gradients| {
        let tasks = walker.tasks();
        let rows =
            tasks.iter().map(|task| walker.starts[task.start] as usize..walker.starts[task.end] as usize);
        let shares = share(rows.collect(), gradients);
        run(&scores.cpu, tasks.into_iter().zip(shares).collect(), |(task, (_, mut gradients))| {
            let (line, pairs) = walker.walk(scores, &scores.margins, task);
            line.rows.iter().zip(pairs).for_each(|(&row, pair)| gradients[0][row as usize] = pair);
        });
    });
}

/// A walk, with what the scores keep for it.
struct Walker<'a> {
    walk: &'a Walk,
    starts: Arc<[u32]>,
    /// The rows in [`Walk::fixed_order`].
    fixed: Option<Arc<[u32]>>,
    ideal: Option<Arc<[f32]>>,
}

impl<'a> Walker<'a> {
    fn new(scores: &mut CpuScores, walk: &'a Walk) -> Self {
        let starts = scores.shape.segments(walk.lineup.by_query);
        let mut walker = Self { walk, starts, fixed: None, ideal: None };
        walker.fixed = walk.fixed_order().map(|order| walker.fixed_order(scores, order));
        walker.ideal = walk.ideal.as_deref().map(|ideal| Self::ideal(scores, ideal));
        walker
    }

    fn fixed_order(&self, scores: &mut CpuScores, order: Order) -> Arc<[u32]> {
        let key = Lineup::new(order, self.walk.lineup.by_query);
        if let Some((_, rows)) = scores.orders.iter().find(|(known, _)| *known == key) {
            return rows.clone();
        }
        let parts = run(&scores.cpu, self.tasks(), |task| {
            let line = Line::new(scores, &scores.margins, &key, &self.starts[task.start..=task.end], None);
            line.rows.iter().map(|row| row + line.first_row as u32).collect::<Vec<_>>()
        });
        let rows: Arc<[u32]> = parts.concat().into();
        scores.orders.push((key, rows.clone()));
        rows
    }

    fn ideal(scores: &mut CpuScores, walk: &Walk) -> Arc<[f32]> {
        if let Some((_, ends)) = scores.ideals.iter().find(|(known, _)| known == walk) {
            return ends.clone();
        }
        let walker = Walker::new(scores, walk);
        let parts = run(&scores.cpu, walker.tasks(), |task| {
            let (line, pairs) = walker.walk(scores, &scores.margins, task);
            line.segments.iter().map(|segment| pairs[segment.end - 1][0]).collect::<Vec<_>>()
        });
        let ends: Arc<[f32]> = parts.concat().into();
        scores.ideals.push((walk.clone(), ends.clone()));
        ends
    }

    /// The segments of each task.
    fn tasks(&self) -> Vec<Range<usize>> {
        let (mut tasks, mut first) = (Vec::new(), 0);
        for (end, &row) in self.starts.iter().enumerate() {
            let rows = row - self.starts[first];
            if rows >= TASK_ROWS || (rows > 0 && end + 1 == self.starts.len()) {
                tasks.push(first..end);
                first = end;
            }
        }
        tasks
    }

    /// The line of a task's segments, and the pairs that the walk ends with.
    fn walk(&self, scores: &CpuScores, predictions: &[f32], task: Range<usize>) -> (Line, Vec<[f32; 2]>) {
        let (lineup, starts) = (&self.walk.lineup, &self.starts[task.start..=task.end]);
        let start = self.fixed.as_deref().filter(|_| lineup.order != Order::Prediction);
        let line = Line::new(scores, predictions, lineup, starts, start);
        let mut asides =
            self.ideal.as_ref().map_or_else(|| vec![0.0; task.len()], |ends| ends[task.clone()].to_vec());
        let mut pairs = vec![[0.0; 2]; line.rows.len()];
        for step in &self.walk.steps {
            match *step {
                Step::Map(formula) => {
                    let mut mapped = vec![[0.0; 2]; pairs.len()];
                    let shares = share(pieces(0..pairs.len(), LONG).collect(), &mut mapped);
                    let view =
                        View { line: &line, pairs: &pairs, asides: &asides, settings: self.walk.settings };
                    run(&scores.cpu, shares, |(positions, mut mapped)| {
                        map(formula, &view, positions.start, mapped[0])
                    });
                    pairs = mapped;
                }
                Step::Scan(kind) => {
                    line.segments.iter().for_each(|segment| scan(kind, &mut pairs[segment.clone()]))
                }
                Step::Lambdas { measure, pairing: Pairing::Top(top), damped } => {
                    lambdas::top(&line, measure, damped, top as usize, &mut pairs, &mut asides);
                }
                Step::Lambdas { measure, pairing: Pairing::Drawn { count, key }, damped } => {
                    let by_label = &self.fixed.as_deref().unwrap_or_default()[line.first_row..];
                    let draws = lambdas::Draws { count, key, by_label, numbering: &scores.shape.numbering };
                    lambdas::drawn(&line, measure, damped, &draws, &mut pairs);
                }
            }
        }
        (line, pairs)
    }
}

/// The running totals of one segment.
pub fn scan(kind: Scan, pairs: &mut [[f32; 2]]) {
    if kind == Scan::SumBackward {
        pairs.reverse();
        scan(Scan::Sum, pairs);
        return pairs.reverse();
    }
    let mut stride = 1;
    while stride < pairs.len() {
        for group in pairs.chunks_mut(stride * SCAN_RADIX) {
            let mut carry = [0.0; 2];
            for block in group.chunks_mut(stride) {
                for pair in &mut *block {
                    *pair = [kind.join(carry[0], pair[0]), kind.join(carry[1], pair[1])];
                }
                carry = block[block.len() - 1];
            }
        }
        stride *= SCAN_RADIX;
    }
}

/// All that a step of [`Step::Map`] reads.
struct View<'a> {
    line: &'a Line,
    pairs: &'a [[f32; 2]],
    asides: &'a [f32],
    settings: [f32; 4],
}

/// A block of places, field by field.
struct Places {
    rows: [[f32; BLOCK]; 3],
    counts: [[f32; BLOCK]; 4],
    pairs: [[[f32; 2]; BLOCK]; 5],
    asides: [f32; BLOCK],
    settings: [f32; 4],
}

impl Inputs<Place<f32>> for Places {
    #[inline(always)]
    fn at(&self, at: usize) -> Place<f32> {
        let (rows, counts, pairs) = (&self.rows, &self.counts, &self.pairs);
        Place {
            prediction: rows[0][at],
            label: rows[1][at],
            weight: rows[2][at],
            rank: counts[0][at],
            size: counts[1][at],
            tied: counts[2][at],
            passed: counts[3][at],
            before: pairs[0][at],
            first: pairs[1][at],
            last: pairs[2][at],
            end: pairs[3][at],
            own: pairs[4][at],
            aside: self.asides[at],
            settings: self.settings,
        }
    }
}

/// Applies a formula to the positions from `start` on.
#[multiversion(targets = "simd")]
fn map(formula: PlaceFormula, view: &View<'_>, start: usize, mapped: &mut [[f32; 2]]) {
    let &View { line, pairs, asides, settings } = view;
    let mut places = Places {
        rows: [[0.0; BLOCK]; 3],
        counts: [[0.0; BLOCK]; 4],
        pairs: [[[0.0; 2]; BLOCK]; 5],
        asides: [0.0; BLOCK],
        settings,
    };
    let mut segment = line.segments.partition_point(|segment| segment.end <= start);
    for (positions, mapped) in pieces(start..start + mapped.len(), BLOCK).zip(mapped.chunks_mut(BLOCK)) {
        for (field, values) in places.rows.iter_mut().zip([&line.predictions, &line.labels, &line.weights]) {
            field[..mapped.len()].copy_from_slice(&values[positions.clone()]);
        }
        for (at, position) in (0..BLOCK).zip(positions) {
            segment += usize::from(position == line.segments[segment].end);
            let Range { start, end } = line.segments[segment];
            let [first, last] = line.runs[position];
            places.counts[0][at] = (position - start) as i32 as f32;
            places.counts[1][at] = (end - start) as u32 as f32;
            places.counts[2][at] = (last - first + 1) as f32;
            places.counts[3][at] = line.passed.get(position).map_or(0.0, |&passed| passed as f32);
            places.pairs[0][at] = if first as usize == start { [0.0; 2] } else { pairs[first as usize - 1] };
            places.pairs[1][at] = pairs[first as usize];
            places.pairs[2][at] = pairs[last as usize];
            places.pairs[3][at] = pairs[end - 1];
            places.pairs[4][at] = pairs[position];
            places.asides[at] = asides[segment];
        }
        let count = mapped.len().min(BLOCK);
        formula.apply_all(&places, &mut mapped[..count]);
        for value in mapped.as_flattened_mut() {
            *value = flush(*value);
        }
    }
}
