//! Steps along sorted rows.

use std::mem::take;
use std::sync::Arc;

use clboost_core::Result;
use clboost_core::forest::Transform;
use clboost_core::math::ExactSum;
use clboost_core::train::scoring::{Lineup, Order, Pairing, SCAN_RADIX, Scan, Step, Walk};

use super::lambdas::Meetings;
use super::sort::{Launcher, Segments, Sorted};
use super::{DeviceScores, THREADS, pass};
use crate::runtime::{Buffer, Grid, Program};

/// A pair for each position.
pub type Pairs = Buffer<[f32; 2]>;

/// The rows of a walk, lined up.
pub struct Line<'a> {
    pub on: Launcher<'a>,
    pub segments: &'a Segments,
    pub sorted: &'a Sorted,
    /// Each position's prediction, label, weight and count passed.
    pub records: Buffer<[f32; 4]>,
}

impl Line<'_> {
    /// The running totals of each segment.
    pub fn scan(&self, kind: Scan, mut pairs: Pairs) -> Result<Pairs> {
        let (mut spare, backward) = (self.on.buffer()?, u32::from(kind == Scan::SumBackward));
        for shift in (0u32..)
            .step_by(SCAN_RADIX.ilog2() as usize)
            .take_while(|shift| 1 << shift < self.segments.longest)
        {
            self.on.launch(
                "scan",
                (self.on.rows, kind as u32, backward, shift, &self.segments.of_rows, &pairs, &spare),
            )?;
            std::mem::swap(&mut pairs, &mut spare);
        }
        Ok(pairs)
    }
}

/// [`Scores::walk_totals`](clboost_core::backend::Scores::walk_totals).
pub fn totals(scores: &mut DeviceScores, transform: Transform, walks: &[Walk]) -> Result<Vec<[ExactSum; 2]>> {
    let program = scores.programs.of_walks(scores.queue.device())?;
    let predictions =
        (transform != Transform::Identity).then(|| pass::predict(scores, transform)).transpose()?;
    let walkers = walks.iter().map(|walk| Walker::new(scores, &program, walk)).collect::<Result<Vec<_>>>()?;
    let (mut kernel, (span, groups)) = (program.kernel("total_pairs")?, scores.spans(1));
    let sums;
    (scores.counters, sums) = take(&mut scores.counters).gain(&scores.queue, walks.len(), |sums| {
        (0u32..).zip(&walkers).try_for_each(|(slot, walker)| {
            let (_, pairs) = walker.walk(scores, predictions.as_ref().unwrap_or(&scores.margins))?;
            let arguments = (scores.shape.rows as u32, span, slot, &pairs, sums);
            scores.queue.launch(&mut kernel, Grid::linear(groups, THREADS), arguments)
        })
    })?;
    Ok(sums)
}

/// [`Scores::walk_gradients`](clboost_core::backend::Scores::walk_gradients).
pub fn gradients(scores: &mut DeviceScores, walk: &Walk) -> Result<()> {
    let program = scores.programs.of_walks(scores.queue.device())?;
    let (sorted, pairs) = Walker::new(scores, &program, walk)?.walk(scores, &scores.margins)?;
    let on = Launcher::new(scores, &program);
    on.launch("scatter", (on.rows, &sorted.rows, &pairs, &scores.gradients))
}

/// A walk, with what the scores keep for it.
struct Walker<'a> {
    walk: &'a Walk,
    program: &'a Program,
    segments: Arc<Segments>,
    /// The rows in [`Walk::fixed_order`].
    fixed: Option<Arc<Sorted>>,
    ideal: Option<Arc<Pairs>>,
}

impl<'a> Walker<'a> {
    fn new(scores: &mut DeviceScores, program: &'a Program, walk: &'a Walk) -> Result<Self> {
        let by_query = walk.lineup.by_query;
        let fixed =
            walk.fixed_order().map(|order| scores.fixed_order(program, order, by_query)).transpose()?;
        let ideal = walk.ideal.as_deref().map(|ideal| Self::ideal(scores, program, ideal)).transpose()?;
        Ok(Self { walk, program, segments: scores.segments(program, by_query)?, fixed, ideal })
    }

    fn ideal(scores: &mut DeviceScores, program: &Program, walk: &Walk) -> Result<Arc<Pairs>> {
        if let Some((_, pairs)) = scores.ideals.iter().find(|(known, _)| known == walk) {
            return Ok(pairs.clone());
        }
        let pairs = Arc::new(Walker::new(scores, program, walk)?.walk(scores, &scores.margins)?.1);
        scores.ideals.push((walk.clone(), pairs.clone()));
        Ok(pairs)
    }

    /// The rows in order, and the pairs that the walk ends with.
    fn walk(&self, scores: &DeviceScores, predictions: &Buffer<f32>) -> Result<(Arc<Sorted>, Pairs)> {
        let lineup @ &Lineup { order, ties, .. } = &self.walk.lineup;
        let sorted = match &self.fixed {
            Some(fixed) if order.is_fixed() => fixed.clone(),
            fixed => {
                let start =
                    fixed.as_ref().filter(|_| order == Order::LabelThenPrediction).map(|start| &start.rows);
                Arc::new(scores.sort(self.program, lineup, &self.segments, predictions, start)?)
            }
        };
        let on = Launcher::new(scores, self.program);
        let line = Line { records: on.buffer()?, on, segments: &self.segments, sorted: &sorted };
        let (on, records, offsets) = (&line.on, &line.records, scores.offsets(lineup));
        let (labels, weights) = (&scores.labels, &scores.weights);
        on.launch(
            "gather",
            (on.rows, offsets, &sorted.rows, predictions, labels, weights, &sorted.passed, records),
        )?;

        let (mut pairs, mut asides) = (Pairs::default(), self.ideal.clone());
        for step in &self.walk.steps {
            pairs = match *step {
                Step::Map(formula) => {
                    let (mapped, runs, asides) =
                        (on.buffer()?, ties.then_some(&sorted.runs), asides.as_deref());
                    let (settings, segments) = (self.walk.settings, &self.segments.of_rows);
                    on.launch(
                        "map",
                        (on.rows, formula as u32, settings, segments, runs, records, &pairs, asides, &mapped),
                    )?;
                    mapped
                }
                Step::Scan(kind) => line.scan(kind, pairs)?,
                Step::Lambdas { measure, pairing: Pairing::Top(count), damped } => {
                    let [sums, magnitudes] =
                        Meetings::new(&line, measure, damped, count).top(&line, &pairs)?;
                    asides = Some(Arc::new(magnitudes));
                    sums
                }
                Step::Lambdas { measure, pairing: Pairing::Drawn { count, key }, damped } => {
                    let by_label = self.fixed.as_ref().unwrap_or(&sorted);
                    Meetings::new(&line, measure, damped, count).drawn(
                        &line,
                        &pairs,
                        by_label,
                        key,
                        &scores.runs,
                    )?
                }
            };
        }
        Ok((sorted, pairs))
    }
}
