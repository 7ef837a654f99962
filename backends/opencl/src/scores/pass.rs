//! Launches that look at each row alone.

use std::mem::take;

use bytemuck::{Pod, Zeroable};
use clboost_core::Result;
use clboost_core::forest::Transform;
use clboost_core::math::ExactSum;
use clboost_core::train::Exponents;
use clboost_core::train::scoring::{Magnitudes, Pass, Rule, Sample};

use super::{DeviceScores, THREADS};
use crate::runtime::{Buffer, Grid, Kernel};
use crate::transform::kind_and_slope;

/// `Job` of `pass.cl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Job {
    key: u64,
    settings: [f32; 2],
    rows: u32,
    span: u32,
    groups_per_column: u32,
    label_stride: u32,
    formula: u32,
    transform: u32,
    slope: f32,
    sample: u32,
    rate: f32,
    runs: u32,
}

/// A launch of `total` or `derive`, with the buffers that were made for it.
struct Launch {
    kernel: Kernel,
    grid: Grid,
    job: Job,
    /// Where the transform needs a row's margins together. Otherwise the kernel applies it.
    predictions: Option<Buffer<f32>>,
    /// Where the columns' settings differ.
    settings: Option<Buffer<[f32; 2]>>,
}

impl Launch {
    fn new(
        scores: &mut DeviceScores,
        name: &'static str,
        pass: Option<&Pass>,
        sample: Sample,
    ) -> Result<Self> {
        let columns = pass.map_or(scores.shape.outputs, |pass| pass.settings.len());
        let (span, groups) = scores.spans(columns);
        let mut job = Job {
            runs: scores.runs.len() as u32,
            rows: scores.shape.rows as u32,
            span,
            groups_per_column: groups as u32,
            label_stride: scores.shape.label_offset(1) as u32,
            ..Job::zeroed()
        };
        (job.sample, job.key, job.rate) = match sample {
            Sample::All => (0, 0, 1.0),
            Sample::Uniform { key, rate } => (1, key, rate),
            Sample::Important { key, rate } => (2, key, rate),
        };
        let (mut predictions, mut settings) = (None, None);
        if let Some(pass) = pass {
            let mut transform = pass.transform;
            if matches!(
                transform,
                Transform::Softmax | Transform::ArgMax | Transform::Sort | Transform::Ascend
            ) {
                predictions = Some(predict(scores, std::mem::replace(&mut transform, Transform::Identity))?);
            }
            (job.transform, job.slope) = kind_and_slope(transform);
            job.formula = if let Rule::Formula(formula) = pass.rule { formula as u32 } else { 0 };
            job.settings = pass.settings[0];
            if pass.settings.iter().any(|other| *other != job.settings) {
                settings = Some(scores.queue.buffer_from(&pass.settings)?);
            }
        }
        let kernel =
            scores.programs.of_passes(scores.queue.device(), pass.map(|pass| &pass.rule))?.kernel(name)?;
        Ok(Self { kernel, grid: Grid::linear(groups * columns, THREADS), job, predictions, settings })
    }
}

/// The labels and the upper bounds that a pass reads.
fn labels_of<'a>(scores: &'a DeviceScores, pass: Option<&Pass>) -> [Option<&'a Buffer<f32>>; 2] {
    match pass {
        Some(pass) if pass.rule.reads_bounds() => scores.bounds.each_ref().map(Some),
        Some(_) => [Some(&scores.labels), None],
        None => [None; 2],
    }
}

fn helper(scores: &mut DeviceScores, name: &'static str) -> Result<Kernel> {
    scores.programs.of_passes(scores.queue.device(), None)?.kernel(name)
}

/// The transformed margins, by column and then row.
pub fn predict(scores: &mut DeviceScores, transform: Transform) -> Result<Buffer<f32>> {
    let (rows, outputs) = (scores.shape.rows, scores.shape.outputs);
    let (mut kernel, (kind, slope)) = (helper(scores, "predict")?, kind_and_slope(transform));
    let predictions = scores.queue.device().buffer(rows * transform.columns(outputs))?;
    let arguments = (rows as u32, outputs as u32, kind, slope, &scores.margins, &predictions);
    scores.queue.launch(&mut kernel, Grid::covering(rows, THREADS), arguments)?;
    Ok(predictions)
}

/// [`Scores::total`](clboost_core::backend::Scores::total).
pub fn total(scores: &mut DeviceScores, pass: &Pass) -> Result<Vec<[ExactSum; 2]>> {
    let Launch { mut kernel, grid, job, predictions, settings } =
        Launch::new(scores, "total", Some(pass), Sample::All)?;
    let sums;
    (scores.counters, sums) =
        take(&mut scores.counters).gain(&scores.queue, pass.settings.len(), |sums| {
            let (margins, [labels, upper]) =
                (predictions.as_ref().unwrap_or(&scores.margins), labels_of(scores, Some(pass)));
            scores.queue.launch(
                &mut kernel,
                grid,
                (job, margins, labels, upper, &scores.weights, settings.as_ref(), sums),
            )
        })?;
    Ok(sums)
}

/// [`Scores::derive`](clboost_core::backend::Scores::derive).
pub fn derive(scores: &mut DeviceScores, pass: Option<&Pass>, sample: Sample) -> Result<Vec<Exponents>> {
    let Launch { mut kernel, grid, job, predictions, settings } =
        Launch::new(scores, "derive", pass, sample)?;
    let (magnitudes, exponents) = (take(&mut scores.magnitudes), scores.shape.outputs);
    let counts;
    (scores.counters, counts) = take(&mut scores.counters).gain(&scores.queue, exponents, |counts| {
        let (margins, [labels, upper]) =
            (predictions.as_ref().unwrap_or(&scores.margins), labels_of(scores, pass));
        let (weights, settings) = (&scores.weights, settings.as_ref());
        let arguments = (
            job,
            margins,
            labels,
            upper,
            weights,
            settings,
            &scores.runs,
            &magnitudes,
            &scores.gradients,
            counts,
        );
        scores.queue.launch(&mut kernel, grid, arguments)
    })?;
    Ok(counts)
}

/// [`Scores::chain`](clboost_core::backend::Scores::chain).
pub fn chain(scores: &mut DeviceScores) -> Result<()> {
    let (mut kernel, rows) = (helper(scores, "chain")?, scores.shape.rows);
    let arguments = (rows as u32, scores.shape.outputs as u32, &scores.margins, &scores.gradients);
    scores.queue.launch(&mut kernel, Grid::covering(rows, THREADS), arguments)
}

/// [`Scores::magnitudes`](clboost_core::backend::Scores::magnitudes).
pub fn magnitudes(scores: &mut DeviceScores) -> Result<Magnitudes> {
    let (mut kernel, (span, groups)) = (helper(scores, "measure")?, scores.spans(1));
    let (rows, outputs) = (scores.shape.rows, scores.shape.outputs);
    scores.magnitudes = scores.queue.device().buffer(rows)?;
    let counts: Vec<_>;
    (scores.counters, counts) = take(&mut scores.counters).gain(&scores.queue, 1, |counts| {
        let arguments = (rows as u32, span, outputs as u32, &scores.gradients, &scores.magnitudes, counts);
        scores.queue.launch(&mut kernel, Grid::linear(groups, THREADS), arguments)
    })?;
    Ok(counts[0])
}
