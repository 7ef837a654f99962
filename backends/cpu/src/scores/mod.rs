//! Gradients and metrics.

use std::borrow::Cow;
use std::sync::Arc;

use clboost_core::backend::{Scores, Scoring};
use clboost_core::forest::Transform;
use clboost_core::math::ExactSum;
use clboost_core::train::Exponents;
use clboost_core::train::scoring::{Lineup, Magnitudes, Pass, Sample, Shape, Truth, Walk, transpose};
use clboost_core::{Error, Result};

use crate::Cpu;

mod blocks;

mod lambdas;

mod lineup;

mod pass;

mod predictions;

mod walk;

/// [`Scores`] in main memory. Arrays are by output and then row.
pub(crate) struct CpuScores {
    pub(crate) shape: Shape,
    pub(crate) margins: Vec<f32>,
    /// Empty until first used.
    pub(crate) gradients: Vec<[f32; 2]>,
    cpu: Cpu,
    labels: Vec<f32>,
    weights: Vec<f32>,
    bounds: [Vec<f32>; 2],
    magnitudes: Vec<f32>,
    /// The rows in each fixed order that was asked for.
    orders: Vec<(Lineup, Arc<[u32]>)>,
    /// Each segment's result of each ideal walk that was asked for.
    ideals: Vec<(Walk, Arc<[f32]>)>,
}

impl Scoring for Cpu {
    fn scores(&self, truth: &Truth<'_>) -> Result<Box<dyn Scores>> {
        let Shape { rows, outputs, .. } = truth.shape;
        let refuse =
            |()| Error::Limit(format!("there is no memory for {outputs} margins in each of {rows} rows"));
        Ok(Box::new(CpuScores {
            shape: truth.shape.clone(),
            margins: bytemuck::try_zeroed_vec(rows * outputs).map_err(refuse)?,
            gradients: Vec::new(),
            cpu: self.clone(),
            labels: truth.labels.to_vec(),
            weights: truth.weights.to_vec(),
            bounds: truth.bounds.each_ref().map(|bounds| bounds.to_vec()),
            magnitudes: Vec::new(),
            orders: Vec::new(),
            ideals: Vec::new(),
        }))
    }
}

impl CpuScores {
    /// Lends the gradients to `work`, beside everything else.
    fn with_gradients<T>(&mut self, work: impl FnOnce(&Self, &mut [[f32; 2]]) -> T) -> T {
        let mut gradients = std::mem::take(&mut self.gradients);
        if gradients.is_empty() {
            gradients = crate::huge::zeroed(self.margins.len());
        }
        let result = work(self, &mut gradients);
        self.gradients = gradients;
        result
    }
}

impl Scores for CpuScores {
    fn shape(&self) -> &Shape {
        &self.shape
    }

    fn truth(&mut self) -> Result<Truth<'_>> {
        Ok(Truth {
            shape: self.shape.clone(),
            labels: Cow::from(&self.labels),
            weights: Cow::from(&self.weights),
            bounds: self.bounds.each_ref().map(Cow::from),
        })
    }

    fn backend(&self) -> &dyn Scoring {
        &self.cpu
    }

    fn fill_margins(&mut self, margins: &[f32]) -> Result<()> {
        self.margins
            .chunks_mut(self.shape.rows.max(1))
            .zip(margins)
            .for_each(|(run, &margin)| run.fill(margin));
        Ok(())
    }

    fn set_margins(&mut self, margins: &[f32]) -> Result<()> {
        self.margins = transpose(margins, self.shape.outputs).into_owned();
        Ok(())
    }

    fn margins(&mut self) -> Result<Vec<f32>> {
        Ok(transpose(&self.margins, self.shape.rows).into_owned())
    }

    fn set_gradients(&mut self, gradients: &[[f32; 2]]) -> Result<()> {
        self.gradients = transpose(gradients, self.shape.outputs).into_owned();
        Ok(())
    }

    fn gradients(&mut self) -> Result<Vec<[f32; 2]>> {
        Ok(self.with_gradients(|scores, gradients| transpose(gradients, scores.shape.rows).into_owned()))
    }

    fn total(&mut self, pass: &Pass) -> Result<Vec<[ExactSum; 2]>> {
        Ok(pass::total(self, pass))
    }

    fn derive(&mut self, pass: Option<&Pass>, sample: Sample) -> Result<Vec<Exponents>> {
        Ok(self.with_gradients(|scores, gradients| pass::derive(scores, pass, sample, gradients)))
    }

    fn chain(&mut self) -> Result<()> {
        self.with_gradients(pass::chain);
        Ok(())
    }

    fn magnitudes(&mut self) -> Result<Magnitudes> {
        let mut magnitudes = std::mem::take(&mut self.magnitudes);
        magnitudes.resize(self.shape.rows, 0.0);
        let counts =
            self.with_gradients(|scores, gradients| pass::magnitudes(scores, gradients, &mut magnitudes));
        self.magnitudes = magnitudes;
        Ok(counts)
    }

    fn walk_totals(&mut self, transform: Transform, walks: &[Walk]) -> Result<Vec<[ExactSum; 2]>> {
        Ok(walk::totals(self, transform, walks))
    }

    fn walk_gradients(&mut self, walk: &Walk) -> Result<()> {
        walk::gradients(self, walk);
        Ok(())
    }
}
