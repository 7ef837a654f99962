//! Tree growth.
//!
//! A step is four launches: partition, histogram, split search, and the choice among features. The host
//! either describes each step, or leaves a whole tree to the device, where each step describes the next.

use std::any::Any;
use std::sync::Arc;

use clboost_core::backend::{Backend, Bins, Room, Scores, Shard, Slots, Start, Training};
use clboost_core::data::Page;
use clboost_core::train::grow::{BinForest, Found, Grove, Levels, Origin, Step, Sums};
use clboost_core::{Error, Result};

use self::board::{Draft, Map, words_in};
use self::partition::Batch;
use self::rows::{Forest, Rows};
use self::workshop::{BUILT_SHARE, Workshop};
use crate::OpenCl;
use crate::binning::DevicePage;
use crate::runtime::Buffer;

mod board;
mod histogram;
mod levels;
mod partition;
mod rows;
mod shape;
mod split;
mod strips;
mod workshop;

/// A larger pool would only spare deep trees on wide data a few histograms.
const MOST_POOL_BYTES: u64 = 8 << 30;

impl Training for OpenCl {
    fn shard(&self, bins: Arc<dyn Bins>, scores: Box<dyn Scores>) -> Result<Box<dyn Shard>> {
        let (bins, scores): (Arc<dyn Any + Send + Sync>, Box<dyn Any>) = (bins, scores);
        let (Ok(page), Ok(scores)) = (bins.downcast(), scores.downcast()) else {
            return Err(Error::device(self.id(), "train", "the rows belong to another backend"));
        };
        let rows = Rows::new(page, scores)?;
        Ok(Box::new(DeviceShard {
            board: self.buffer(0)?,
            map: bytemuck::Zeroable::zeroed(),
            steps_start: 0,
            shop: None,
            inherited: None,
            adds: false,
            rows,
        }))
    }

    fn import(&self, page: Arc<Page>) -> Result<Arc<dyn Bins>> {
        let queue = self.queue()?;
        let bins = DevicePage::upload(&page, &queue)?;
        queue.finish()?;
        Ok(Arc::new(bins))
    }

    fn room(&self) -> Room {
        let largest = self.capabilities().max_allocation;
        let histograms = (largest as u64).min(MOST_POOL_BYTES) as usize;
        Room { available: self.available_memory(), largest, histograms, copies: [1, 1] }
    }

    fn within(&self, bytes: usize) -> Option<Arc<dyn Backend>> {
        Some(Arc::new(self.with_budget(bytes)))
    }
}

struct DeviceShard {
    board: Buffer<u32>,
    /// Of the current step.
    map: Map,
    /// Where the grove's part of the board ends.
    steps_start: usize,
    shop: Option<Workshop>,
    /// Slots that were taken over, until the next grove is planted.
    inherited: Option<Buffer<Sums>>,
    /// Whether the next step adds to what the slots hold.
    adds: bool,
    rows: Rows,
}

/// The workshop of the grove that was planted.
fn planted<'a>(shop: &'a mut Option<Workshop>, rows: &Rows) -> Result<&'a mut Workshop> {
    shop.as_mut().ok_or_else(|| Error::device(rows.queue().device().id(), "grow", "no trees were planted"))
}

impl DeviceShard {
    /// Puts a step on the board, and returns the batches of its partition.
    fn post(&mut self, step: &Step) -> Result<Vec<Batch>> {
        let rows = &self.rows;
        let mut draft = Draft::at(self.steps_start);
        let batches = Batch::of_tasks(&step.tasks, &mut draft);
        self.map = Map {
            tasks: draft.put(&step.tasks),
            task_count: step.tasks.len() as u32,
            totals: draft.put(&step.totals),
            bounds: draft.put(&step.bounds),
            masks: draft.put(&step.masks),
            categories: draft.put(&step.categories),
            reports: draft.room::<u32>(self.map.reports_of(step.tasks.len())),
            keep: step.keep.into(),
            ..self.map
        };
        draft.post(rows.queue(), &mut self.board)?;
        Ok(batches)
    }

    /// Where the histograms of a step's built children lie in the pool, with neighbours joined.
    fn built(&self, step: &Step) -> Vec<std::ops::Range<usize>> {
        let cells = self.map.planes as usize * self.map.total_bins as usize;
        let children = step.tasks.iter().flat_map(|task| task.children);
        let slots: Vec<_> =
            children.filter(|child| child.origin == Origin::BUILT).map(|child| child.slot as usize).collect();
        slots.chunk_by(|a, b| a + 1 == *b).map(|run| run[0] * cells..(run[0] + run.len()) * cells).collect()
    }
}

impl Shard for DeviceShard {
    fn scores(&mut self) -> &mut dyn Scores {
        self.rows.scores.as_mut()
    }

    fn add_trees(&mut self, forest: &BinForest, start: Start) -> Result<()> {
        let mut draft = Draft::at(self.steps_start);
        let places = Forest {
            trees: draft.put(&forest.trees),
            tree_count: forest.trees.len() as u32,
            nodes: draft.put(&forest.nodes),
            categories: draft.put(&forest.categories),
            values: draft.put(&forest.values),
            width: forest.width as u32,
        };
        draft.post(self.rows.queue(), &mut self.board)?;
        let reached = self.shop.as_ref().filter(|_| start == Start::Reached);
        self.rows.score(&self.board, places, reached.map(|shop| &shop.partition.positions))
    }

    fn plant(&mut self, grove: &Arc<Grove>) -> Result<Vec<Sums>> {
        let shop = Workshop::for_grove(self.shop.take(), self.inherited.take(), &mut self.rows, grove)?;
        let (shop, rows) = (self.shop.insert(shop), &self.rows);
        let mut draft = Draft::default();
        self.map = Map::of_grove(&mut draft, grove, &rows.page.cuts);
        let totals = 2 * grove.trees.len() * grove.planes();
        self.map.totals = draft.zeros::<Sums>(totals);
        draft.post(rows.queue(), &mut self.board)?;
        self.steps_start = draft.end();

        let plan = shop.histogram.plan(rows, grove, 0, 1.0);
        shop.plant(rows, &self.board, self.map, plan)?;
        let first = self.map.totals as usize;
        Ok(self.map.root_sums(&rows.queue().read_vec(&self.board, first..first + words_in::<Sums>(totals))?))
    }

    fn build(&mut self, step: &Step) -> Result<()> {
        let batches = self.post(step)?;
        let (are_roots, adds) = (batches.is_empty(), std::mem::take(&mut self.adds));
        // Roots have no partition to clear their slots.
        let uncleared = if are_roots && !adds { self.built(step) } else { Vec::new() };
        let (shop, rows) = (planted(&mut self.shop, &self.rows)?, &self.rows);
        uncleared.into_iter().try_for_each(|cells| rows.queue().zero(&shop.pool, cells))?;
        let plan = shop.histogram.plan(
            rows,
            &shop.grove,
            step.tasks.len(),
            if are_roots { 1.0 } else { BUILT_SHARE },
        );
        shop.build(rows, &self.board, self.map, if adds { plan.without_clearing() } else { plan }, batches)
    }

    fn hand_over(&mut self) -> Result<Option<Slots>> {
        self.rows.queue().finish()?;
        Ok(self.shop.take().map(|shop| Box::new(shop.pool) as Slots))
    }

    fn take_over(&mut self, slots: Slots) {
        self.inherited = slots.downcast().ok().map(|pool| *pool);
        self.adds = true;
    }

    fn route(&mut self, step: &Step) -> Result<()> {
        let batches = self.post(step)?;
        let (shop, rows) = (planted(&mut self.shop, &self.rows)?, &self.rows);
        let plan = shop.histogram.plan(rows, &shop.grove, 0, 0.0).without_histograms();
        shop.build(rows, &self.board, self.map, plan, batches)
    }

    fn read_built(&mut self, step: &Step) -> Result<Vec<Sums>> {
        let (runs, queue) = (self.built(step), self.rows.queue());
        let pool = &planted(&mut self.shop, &self.rows)?.pool;
        let mut histograms = bytemuck::zeroed_vec(runs.iter().map(ExactSizeIterator::len).sum());
        let mut rest = histograms.as_mut_slice();
        for run in runs {
            queue.read(pool, run.start, rest.split_off_mut(..run.len()).unwrap_or_default())?;
        }
        Ok(histograms)
    }

    fn write_built(&mut self, step: &Step, mut histograms: &[Sums]) -> Result<()> {
        let (runs, queue) = (self.built(step), self.rows.queue());
        let pool = &planted(&mut self.shop, &self.rows)?.pool;
        runs.into_iter().try_for_each(|run| {
            queue.write(pool, run.start, histograms.split_off(..run.len()).unwrap_or_default())
        })
    }

    fn search(&mut self, step: &Step) -> Result<Found> {
        planted(&mut self.shop, &self.rows)?.search(&self.rows, &self.board, self.map, None)?;
        let first = self.map.reports as usize;
        let reports =
            self.rows.queue().read_vec(&self.board, first..first + self.map.reports_of(step.tasks.len()))?;
        Ok(self.map.found(reports.chunks(self.map.report_words as usize), &self.rows.page.cuts))
    }

    fn grow_levels(&mut self, grove: &Arc<Grove>, levels: &Levels) -> Result<Option<(Vec<Sums>, Found)>> {
        let shop = Workshop::for_grove(self.shop.take(), self.inherited.take(), &mut self.rows, grove)?;
        levels::grow(&mut self.rows, self.shop.insert(shop), &mut self.board, levels).map(Some)
    }
}
