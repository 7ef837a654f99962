//! Gradients and metrics.

use std::borrow::Cow;
use std::sync::Arc;

use bytemuck::Pod;
use clboost_core::Result;
use clboost_core::backend::{Scores, Scoring};
use clboost_core::forest::Transform;
use clboost_core::math::ExactSum;
use clboost_core::train::Exponents;
use clboost_core::train::scoring::{Magnitudes, Order, Pass, Sample, Shape, Truth, Walk, transpose};

use crate::OpenCl;
use crate::runtime::{Buffer, Queue};

mod counters;
use counters::Counters;

mod lambdas;

mod pass;

mod programs;
use programs::Programs;

mod sort;

mod walk;

/// The threads of every work-group here.
const THREADS: usize = 256;

/// [`Scores`] in a device's memory. Arrays are by output and then row, and empty where the rows lack them.
pub(crate) struct DeviceScores {
    pub(crate) shape: Shape,
    /// All work on these rows goes through it, growth included.
    pub(crate) queue: Queue,
    pub(crate) margins: Buffer<f32>,
    /// Empty until first used.
    pub(crate) gradients: Buffer<[f32; 2]>,
    /// Of the shape's numbering.
    runs: Buffer<[u64; 2]>,
    labels: Buffer<f32>,
    weights: Buffer<f32>,
    bounds: [Buffer<f32>; 2],
    /// From [`Scores::magnitudes`] until the sampling that uses them.
    magnitudes: Buffer<f32>,
    counters: Counters,
    programs: Programs,
    /// The queries, once a walk has needed them.
    queries: Option<Arc<sort::Segments>>,
    /// The rows in each fixed order that was asked for, by query or not.
    orders: Vec<((Order, bool), Arc<sort::Sorted>)>,
    /// The pairs that each ideal walk that was asked for ends with.
    ideals: Vec<(Walk, Arc<Buffer<[f32; 2]>>)>,
}

impl Scoring for OpenCl {
    fn scores(&self, truth: &Truth<'_>) -> Result<Box<dyn Scores>> {
        Ok(Box::new(DeviceScores::new(self, truth)?))
    }
}

impl DeviceScores {
    pub(crate) fn new(device: &OpenCl, truth: &Truth<'_>) -> Result<Self> {
        let queue = device.queue()?;
        Ok(Self {
            shape: truth.shape.clone(),
            margins: queue.zeros(truth.shape.rows * truth.shape.outputs)?,
            gradients: Buffer::default(),
            runs: queue.buffer_from(&truth.shape.numbering.runs)?,
            labels: queue.buffer_from(&truth.labels)?,
            weights: queue.buffer_from(&truth.weights)?,
            bounds: [queue.buffer_from(&truth.bounds[0])?, queue.buffer_from(&truth.bounds[1])?],
            magnitudes: Buffer::default(),
            counters: Counters::default(),
            programs: Programs::default(),
            queries: None,
            orders: Vec::new(),
            ideals: Vec::new(),
            queue,
        })
    }

    fn allocate_gradients(&mut self) -> Result<()> {
        if self.gradients.is_empty() {
            self.gradients = self.queue.zeros(self.margins.len())?;
        }
        Ok(())
    }

    fn read_by_row<T: Pod + Default + Send + Sync>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        let by_output = self.queue.read_vec(buffer, ..)?;
        Ok(if self.shape.outputs == 1 {
            by_output
        } else {
            transpose(&by_output, self.shape.rows).into_owned()
        })
    }

    /// How many consecutive rows each work-group takes of one of `columns`, and how many groups that needs.
    fn spans(&self, columns: usize) -> (u32, usize) {
        /// Enough to even out the work, and few enough that adding up their results costs little.
        const GROUPS_PER_UNIT: usize = 16;
        /// A CPU runs a group's threads one after another, so the group's rows must stay in its cache.
        const CPU_TURNS: usize = 8;
        let (capabilities, rows) = (self.queue.device().capabilities(), self.shape.rows);
        let turns = (rows * columns).div_ceil(capabilities.compute_units * GROUPS_PER_UNIT * THREADS);
        let span = THREADS * turns.clamp(1, if capabilities.is_gpu { 1024 } else { CPU_TURNS });
        (span as u32, rows.div_ceil(span))
    }
}

impl Scores for DeviceScores {
    fn shape(&self) -> &Shape {
        &self.shape
    }

    fn truth(&mut self) -> Result<Truth<'_>> {
        let read = |buffer| self.queue.read_vec(buffer, ..).map(Cow::from);
        Ok(Truth {
            shape: self.shape.clone(),
            labels: read(&self.labels)?,
            weights: read(&self.weights)?,
            bounds: [read(&self.bounds[0])?, read(&self.bounds[1])?],
        })
    }

    fn backend(&self) -> &dyn Scoring {
        self.queue.device()
    }

    fn fill_margins(&mut self, margins: &[f32]) -> Result<()> {
        let rows = self.shape.rows;
        let fill =
            |(output, &margin)| self.queue.fill(&self.margins, output * rows..(output + 1) * rows, margin);
        (0..self.shape.outputs).zip(margins).try_for_each(fill)
    }

    fn set_margins(&mut self, margins: &[f32]) -> Result<()> {
        self.queue.write(&self.margins, 0, &transpose(margins, self.shape.outputs))
    }

    fn margins(&mut self) -> Result<Vec<f32>> {
        self.read_by_row(&self.margins)
    }

    fn set_gradients(&mut self, gradients: &[[f32; 2]]) -> Result<()> {
        self.allocate_gradients()?;
        self.queue.write(&self.gradients, 0, &transpose(gradients, self.shape.outputs))
    }

    fn gradients(&mut self) -> Result<Vec<[f32; 2]>> {
        self.allocate_gradients()?;
        self.read_by_row(&self.gradients)
    }

    fn total(&mut self, pass: &Pass) -> Result<Vec<[ExactSum; 2]>> {
        pass::total(self, pass)
    }

    fn derive(&mut self, pass: Option<&Pass>, sample: Sample) -> Result<Vec<Exponents>> {
        self.allocate_gradients()?;
        pass::derive(self, pass, sample)
    }

    fn chain(&mut self) -> Result<()> {
        self.allocate_gradients()?;
        pass::chain(self)
    }

    fn magnitudes(&mut self) -> Result<Magnitudes> {
        self.allocate_gradients()?;
        pass::magnitudes(self)
    }

    fn walk_totals(&mut self, transform: Transform, walks: &[Walk]) -> Result<Vec<[ExactSum; 2]>> {
        walk::totals(self, transform, walks)
    }

    fn walk_gradients(&mut self, walk: &Walk) -> Result<()> {
        self.allocate_gradients()?;
        walk::gradients(self, walk)
    }
}
