//! The shard whose pages visit their device one after another.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::Shelf;
use super::plan::PAGES_IN_FLIGHT;
use crate::backend::{Backend, Scores, Shard, Start};
use crate::data::{Page, Targets};
use crate::train::grow::{BinForest, Found, Grove, Step, Sums};
use crate::train::scoring::Truth;
use crate::train::team::added;
use crate::train::{Alone, Team};
use crate::{Error, Result};

/// Rows that are not on their device. They never lead a team, so they are never searched.
pub struct Streamed {
    pages: Pages,
    /// On the host's backend.
    scores: Box<dyn Scores>,
    growth: Option<Growth>,
}

struct Pages {
    device: Arc<dyn Backend>,
    host: Arc<dyn Backend>,
    shelf: Shelf,
    /// The number of the first row in its data set.
    base_row: usize,
    outputs: usize,
}

/// All that a page needs to find its rows' nodes again. Moving rows costs far less than fetching them.
struct Growth {
    grove: Arc<Grove>,
    gradients: Vec<[f32; 2]>,
    steps: Vec<Step>,
    built: Vec<Sums>,
}

impl Streamed {
    /// `scores` are the host's, for the rows from `base_row` on, whose pages are on `shelf`.
    pub fn new(
        [device, host]: [Arc<dyn Backend>; 2],
        shelf: Shelf,
        base_row: usize,
        scores: Box<dyn Scores>,
    ) -> Self {
        Self {
            pages: Pages { device, host, shelf, base_row, outputs: scores.shape().outputs },
            scores,
            growth: None,
        }
    }

    fn growth(&mut self) -> Result<(&Pages, &mut Growth)> {
        let unplanted = || Error::device(self.pages.device.id(), "grow", "no trees were planted");
        Ok((&self.pages, self.growth.as_mut().ok_or_else(unplanted)?))
    }

    fn cannot_lead<T>(&self) -> Result<T> {
        Err(Error::device(self.pages.device.id(), "search for splits", "its rows are streamed"))
    }
}

impl Pages {
    /// A page as a shard on `backend`, and its part of any array that has a value for each row and output.
    fn visit(&self, page: Arc<Page>, backend: &dyn Backend) -> Result<(Box<dyn Shard>, Range<usize>)> {
        let (rows, first) = (page.rows, page.base_row as usize - self.base_row);
        let unlabelled = Targets { rows, ..Targets::default() };
        let scores = backend.scores(&Truth::new(&unlabelled, 0..rows, 0, self.outputs)?)?;
        Ok((
            backend.shard(backend.import(page)?, scores)?,
            first * self.outputs..(first + rows) * self.outputs,
        ))
    }

    /// The sum of some pages' histograms. It stays on the device until the last page, if the device can.
    fn histograms(
        &self,
        pages: impl Iterator<Item = usize>,
        growth: &Growth,
        step: &Step,
    ) -> Result<Vec<Sums>> {
        let (mut pages, mut slots, mut sums) = (pages.peekable(), None, Vec::new());
        while let Some(index) = pages.next() {
            let (mut shard, part) = self.visit(self.shelf.get(index)?, self.device.as_ref())?;
            shard.scores().set_gradients(&growth.gradients[part])?;
            slots.take().into_iter().for_each(|slots| shard.take_over(slots));
            shard.plant(&growth.grove)?;
            growth.steps.iter().try_for_each(|earlier| shard.route(earlier))?;
            shard.build(step)?;
            if pages.peek().is_some() {
                slots = shard.hand_over()?;
            }
            if slots.is_none() {
                sums = added(sums, shard.read_built(step)?);
            }
        }
        Ok(sums)
    }
}

impl Shard for Streamed {
    fn scores(&mut self) -> &mut dyn Scores {
        self.scores.as_mut()
    }

    /// The host walks the trees, which spares the pages another crossing.
    fn add_trees(&mut self, forest: &BinForest, _start: Start) -> Result<()> {
        self.growth = None;
        let mut margins = self.scores.margins()?;
        for index in 0..self.pages.shelf.len() {
            let (mut shard, part) =
                self.pages.visit(self.pages.shelf.get(index)?, self.pages.host.as_ref())?;
            shard.scores().set_margins(&margins[part.clone()])?;
            shard.add_trees(forest, Start::Roots)?;
            margins[part].copy_from_slice(&shard.scores().margins()?);
        }
        self.scores.set_margins(&margins)
    }

    fn plant(&mut self, grove: &Arc<Grove>) -> Result<Vec<Sums>> {
        self.growth = None;
        let (gradients, outputs) = (self.scores.gradients()?, self.pages.outputs);
        let root_sums = |tree: usize| {
            let (first, rules) = (grove.first_output + tree * grove.width, grove.rules_of(tree));
            let add_rows = |rows: &[[f32; 2]]| {
                let mut sums = vec![Sums::default(); grove.planes()];
                for row in rows.chunks(outputs) {
                    let mut is_idle = true;
                    for (plane, rules) in rules.iter().enumerate() {
                        let own = Sums::of_row(row[first + plane], rules.factors);
                        sums[plane] += own;
                        is_idle &= own == Sums::default();
                    }
                    sums[grove.width..]
                        .iter_mut()
                        .filter(|_| !is_idle)
                        .for_each(|count| *count += Sums::ONE_ROW);
                }
                sums
            };
            gradients.par_chunks(outputs << 16).map(add_rows).reduce(Vec::new, added)
        };
        let sums =
            self.pages.host.threads()?.install(|| (0..grove.trees.len()).flat_map(root_sums).collect());
        self.growth = Some(Growth { grove: grove.clone(), gradients, steps: Vec::new(), built: Vec::new() });
        Ok(sums)
    }

    fn route(&mut self, step: &Step) -> Result<()> {
        self.growth()?.1.steps.push(step.clone());
        Ok(())
    }

    fn build(&mut self, step: &Step) -> Result<()> {
        let (pages, growth) = self.growth()?;
        let turns = (0..PAGES_IN_FLIGHT.min(pages.shelf.len())).collect();
        let own = |first: usize| (first..pages.shelf.len()).step_by(PAGES_IN_FLIGHT);
        growth.built =
            Team::new(turns, Arc::new(Alone)).sum(|&mut first| pages.histograms(own(first), growth, step))?;
        self.route(step)
    }

    fn read_built(&mut self, _step: &Step) -> Result<Vec<Sums>> {
        Ok(std::mem::take(&mut self.growth()?.1.built))
    }

    fn write_built(&mut self, _step: &Step, _histograms: &[Sums]) -> Result<()> {
        self.cannot_lead()
    }

    fn search(&mut self, _step: &Step) -> Result<Found> {
        self.cannot_lead()
    }
}
