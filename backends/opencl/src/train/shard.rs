//! The rows of one device, as core drives them.

use std::convert::identity;
use std::sync::Arc;

use clboost_core::backend::{Backend, Cargo, Hold, Runner, Scores, Shard, Start};
use clboost_core::train::grow::{BinForest, Found, Grove, Levels, Origin, Sprint, Step, Sums, Task};
use clboost_core::train::{Alone, Team};
use clboost_core::{Error, Result};
use parking_lot::Mutex;

use super::board::{Draft, Map, words_in};
use super::histogram::Plan;
use super::partition::Batch;
use super::rows::{Forest, Rows};
use super::split::Next;
use super::sprint::Course;
use super::workshop::{BUILT_SHARE, Workshop};
use super::{hold, levels};
use crate::runtime::Buffer;

pub struct DeviceShard {
    board: Buffer<u32>,
    /// Of the current step.
    map: Map,
    /// Where the grove's part of the board ends.
    steps_start: usize,
    shop: Option<Workshop>,
    /// Shards whose rows are replaced by each load of a cargo.
    holds: Vec<Self>,
    rows: Rows,
}

/// The workshop of the grove that was planted.
fn planted<'a>(shop: &'a mut Option<Workshop>, rows: &Rows) -> Result<&'a mut Workshop> {
    shop.as_mut().ok_or_else(|| Error::device(rows.queue().device().id(), "grow", "no trees were planted"))
}

impl DeviceShard {
    pub fn new(rows: Rows) -> Self {
        let map = bytemuck::Zeroable::zeroed();
        Self { board: Buffer::default(), map, steps_start: 0, shop: None, holds: Vec::new(), rows }
    }

    /// Puts the rows in the roots, and leaves their sums on the board.
    fn start(&mut self, grove: &Grove) -> Result<()> {
        let (shop, rows) = (planted(&mut self.shop, &self.rows)?, &self.rows);
        let mut draft = Draft::default();
        self.map = Map::of_grove(&mut draft, grove, &rows.page.cuts);
        self.map.totals = draft.zeros::<Sums>(2 * grove.trees.len() * grove.planes());
        draft.post(rows.queue(), &mut self.board)?;
        self.steps_start = draft.end();
        shop.plant(rows, &self.board, self.map, shop.histogram.plan(rows, grove, 0, 1.0))
    }

    /// As a hold that was just loaded: takes `steps`, and adds to the slots of the last.
    fn catch_up(&mut self, grove: &Grove, steps: &[Step]) -> Result<()> {
        self.start(grove)?;
        for (step, later) in steps.iter().zip((0..steps.len()).rev()) {
            let batches = self.post(step)?;
            let amend = if later == 0 { Plan::without_clearing } else { Plan::without_histograms };
            self.build_posted(step, batches, amend)?;
        }
        Ok(())
    }

    /// Lays a step out on the board, without room for its reports, and returns the batches of its partition.
    fn lay_out(&mut self, step: &Step) -> (Draft, Vec<Batch>) {
        let mut draft = Draft::at(self.steps_start);
        let batches = Batch::of_tasks(&step.tasks, &mut draft);
        self.map = Map {
            tasks: draft.put(&step.tasks),
            task_count: step.tasks.len() as u32,
            totals: draft.put(&step.totals),
            bounds: draft.put(&step.bounds),
            masks: draft.put(&step.masks),
            categories: draft.put(&step.categories),
            keep: step.keep.into(),
            ..self.map
        };
        (draft, batches)
    }

    /// Puts a step on the board, and returns the batches of its partition.
    fn post(&mut self, step: &Step) -> Result<Vec<Batch>> {
        let (mut draft, batches) = self.lay_out(step);
        self.map.reports = draft.room::<u32>(self.map.reports_of(step.tasks.len()));
        draft.post(self.rows.queue(), &mut self.board)?;
        Ok(batches)
    }

    /// Builds the step that is on the board, by the usual plan as `amend` changes it.
    fn build_posted(&mut self, step: &Step, batches: Vec<Batch>, amend: fn(Plan) -> Plan) -> Result<()> {
        let (shop, rows, are_roots) = (planted(&mut self.shop, &self.rows)?, &self.rows, batches.is_empty());
        let share = if are_roots { 1.0 } else { BUILT_SHARE };
        let plan = amend(shop.histogram.plan(rows, &shop.grove, step.tasks.len(), share));
        shop.clear(rows, &self.board, self.map, plan, are_roots)?;
        shop.build(rows, &self.board, self.map, plan, batches)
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
        self.shop = Some(Workshop::for_grove(self.shop.take(), &mut self.rows, grove, grove.slots)?);
        self.start(grove)?;
        let (first, words) =
            (self.map.totals as usize, words_in::<Sums>(2 * grove.trees.len() * grove.planes()));
        Ok(self.map.root_sums(&self.rows.queue().read_vec(&self.board, first..first + words)?))
    }

    fn build(&mut self, step: &Step) -> Result<()> {
        let batches = self.post(step)?;
        self.build_posted(step, batches, identity)
    }

    fn hand_over(&mut self, _step: &Step, _take: &mut dyn FnMut(Cargo<'_>) -> Result<()>) -> Result<()> {
        Err(Error::device(self.rows.queue().device().id(), "hand rows over", "they are not in host memory"))
    }

    /// Each hold has its own queue and thread, so one is loaded while another adds. They take turns at the slots.
    fn carry(&mut self, steps: &[Step], cargo: Cargo<'_>, size: Hold) -> Result<()> {
        // After a failure the holds are dropped, which waits for their work.
        let mut holds = std::mem::take(&mut self.holds);
        let (Workshop { grove, pool, .. }, queue) =
            (&*planted(&mut self.shop, &self.rows)?, self.rows.queue());
        while holds.len() < Hold::COUNT {
            holds.push(Self::new(hold::empty(&self.rows, size)?));
        }
        let (cargo, slots_are_free) = (Mutex::new(cargo), Mutex::new(queue.marker()?));
        Team::new(holds.iter_mut().collect(), Arc::new(Alone)).each(|_, visitor| {
            hold::page_of(&mut visitor.rows)?.rows = size.rows;
            let shop = Workshop::for_grove(visitor.shop.take(), &mut visitor.rows, grove, 0)?;
            visitor.shop.insert(shop).pool = pool.clone();
            let loads = std::iter::repeat_with(|| hold::split_off(&mut cargo.lock(), size));
            for load in loads.take_while(|load| !load.rows.is_empty()) {
                hold::load(&mut visitor.rows, load, grove)?;
                let mut turn = slots_are_free.lock();
                visitor.rows.queue().wait_for(&turn)?;
                visitor.catch_up(grove, steps)?;
                *turn = visitor.rows.queue().marker()?;
            }
            planted(&mut visitor.shop, &visitor.rows)?.pool = Arc::default();
            Ok(())
        })?;
        queue.wait_for(&slots_are_free.lock())?;
        self.holds = holds;
        Ok(())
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
        planted(&mut self.shop, &self.rows)?.search(&self.rows, &self.board, self.map, Next::none())?;
        let first = self.map.reports as usize;
        let reports =
            self.rows.queue().read_vec(&self.board, first..first + self.map.reports_of(step.tasks.len()))?;
        Ok(self.map.found(reports.chunks(self.map.report_words as usize), &self.rows.page.cuts))
    }

    fn runner(&mut self) -> Option<&mut dyn Runner> {
        Some(self)
    }
}

impl Runner for DeviceShard {
    fn grow_levels(&mut self, grove: &Arc<Grove>, levels: &Levels) -> Result<(Vec<Sums>, Found)> {
        let shop = Workshop::for_grove(self.shop.take(), &mut self.rows, grove, grove.slots)?;
        levels::grow(&self.rows, self.shop.insert(shop), &mut self.board, levels)
    }

    fn sprint(&mut self, step: &Step, sprint: &Sprint) -> Result<Vec<(Vec<Task>, Found)>> {
        let (mut draft, batches) = self.lay_out(step);
        let course = Course::lay_out(&mut draft, &mut self.map, step, sprint);
        draft.post(self.rows.queue(), &mut self.board)?;
        self.build_posted(step, batches, identity)?;
        course.run(&self.rows, planted(&mut self.shop, &self.rows)?, &self.board, step)
    }
}
