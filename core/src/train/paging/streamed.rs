//! The shard whose bins are on disk.

use std::ops::Range;
use std::sync::Arc;

use super::Shelf;
use crate::backend::{Backend, Cargo, Hold, Scores, Shard, Start};
use crate::data::{Aligned, Cuts, DenseLayout, Page, Symbols, Targets};
use crate::train::grow::{BinForest, Found, Grove, Step, Sums};
use crate::train::scoring::{Truth, transpose};
use crate::{Error, Result};

/// Rows that are read page by page. They keep no place in the trees, so they hand over whole pages.
pub struct Streamed {
    host: Arc<dyn Backend>,
    shelf: Shelf,
    /// The number of the first row in its data set.
    base_row: usize,
    /// The same rows with no features, on the host.
    state: Box<dyn Shard>,
    /// Row-major, while trees grow.
    gradients: Vec<[f32; 2]>,
}

impl Streamed {
    /// `scores` are the host's, for the rows from `base_row` on, whose pages are on `shelf`.
    pub fn new(
        host: Arc<dyn Backend>,
        shelf: Shelf,
        base_row: usize,
        scores: Box<dyn Scores>,
    ) -> Result<Self> {
        let featureless = Page {
            base_row: base_row as u64,
            rows: scores.shape().rows,
            cuts: Arc::new(Cuts::new(vec![0], Vec::new(), Vec::new())),
            symbols: Symbols::Dense { layout: Arc::new(DenseLayout::pack(&[])), bytes: Aligned::default() },
        };
        let state = host.shard(Arc::new(featureless), scores)?;
        Ok(Self { host, shelf, base_row, state, gradients: Vec::new() })
    }

    /// Shows `visit` each page, with its part of any array that has a value for each row and output.
    fn visit(
        shelf: &mut Shelf,
        (base_row, outputs): (usize, usize),
        mut visit: impl FnMut(Arc<Page>, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        shelf.visit(|page| {
            let first = page.base_row as usize - base_row;
            let part = first * outputs..(first + page.rows) * outputs;
            visit(page, part)
        })
    }

    fn is_guest<T>(&self) -> Result<T> {
        Err(Error::device(self.host.id(), "build histograms", "its rows are on disk"))
    }
}

impl Shard for Streamed {
    fn scores(&mut self) -> &mut dyn Scores {
        self.state.scores()
    }

    fn add_trees(&mut self, forest: &BinForest, _start: Start) -> Result<()> {
        self.gradients = Vec::new();
        let (outputs, mut margins) = (self.scores().shape().outputs, self.scores().margins()?);
        Self::visit(&mut self.shelf, (self.base_row, outputs), |page, part| {
            let unlabelled = Targets { rows: page.rows, ..Targets::default() };
            let scores = self.host.scores(&Truth::new(&unlabelled, 0..page.rows, 0, outputs)?)?;
            let mut shard = self.host.shard(page, scores)?;
            shard.scores().set_margins(&margins[part.clone()])?;
            shard.add_trees(forest, Start::Roots)?;
            margins[part].copy_from_slice(&shard.scores().margins()?);
            Ok(())
        })?;
        self.scores().set_margins(&margins)
    }

    fn plant(&mut self, grove: &Arc<Grove>) -> Result<Vec<Sums>> {
        self.gradients = Vec::new();
        self.gradients = self.scores().gradients()?;
        self.state.plant(grove)
    }

    fn hand_over(&mut self, _step: &Step, take: &mut dyn FnMut(Cargo<'_>) -> Result<()>) -> Result<()> {
        let outputs = self.scores().shape().outputs;
        Self::visit(&mut self.shelf, (self.base_row, outputs), |page, part| {
            let (gradients, rows) =
                (transpose(&self.gradients[part], outputs), Vec::from_iter(0..page.rows as u32));
            take(Cargo { page: &page, gradients: &gradients, rows: &rows })
        })
    }

    fn build(&mut self, _step: &Step) -> Result<()> {
        self.is_guest()
    }

    fn carry(&mut self, _steps: &[Step], _cargo: Cargo<'_>, _hold: Hold) -> Result<()> {
        self.is_guest()
    }

    fn read_built(&mut self, _step: &Step) -> Result<Vec<Sums>> {
        self.is_guest()
    }

    fn write_built(&mut self, _step: &Step, _histograms: &[Sums]) -> Result<()> {
        self.is_guest()
    }

    fn search(&mut self, _step: &Step) -> Result<Found> {
        self.is_guest()
    }
}
