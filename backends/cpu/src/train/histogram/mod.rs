//! Histograms: building, keeping and deriving them, and handing them to split search.
//!
//! A histogram is never handled whole. It is cut into [bands](band) that fit a cache, and a thread fills
//! a band, takes it from the parent's and searches both before it goes on to the next.

use std::sync::Arc;

use clboost_core::data::Page;
use clboost_core::train::grow::{Found, Grove, Origin, Step, Sums};
use parking_lot::Mutex;

use super::blocks::Blocks;
use super::crew::Crew;
use super::fixed::Gradients;
use super::partition::Partition;
use super::split::{Best, report};
use crate::Cpu;

pub mod band;

mod entries;
use entries::{HAND_ROWS, Hand};

mod lanes;

mod plan;
use plan::{Job, Planner};

mod pool;
use pool::Pool;

mod source;
use source::Source;

mod worker;
use worker::{Shared, Worker};

/// What one call does with a step.
#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    /// Fills the built children's slots.
    Build,
    /// Derives and searches from the slots.
    Search,
    /// Both at once, for a shard that is alone.
    Both,
}

/// A step, and the rows that it concerns.
#[derive(Clone, Copy)]
pub struct Work<'a> {
    pub gradients: Gradients<'a>,
    pub partition: &'a Partition,
    pub step: &'a Step,
}

/// The histograms of one shard.
pub struct Histograms {
    source: Source,
    pool: Pool,
    crew: Crew<Worker>,
}

impl Histograms {
    pub fn new(cpu: &Cpu, page: Arc<Page>, blocks: Blocks) -> Self {
        Self {
            source: Source::new(page, blocks, &mut Crew::new(cpu)),
            pool: Pool::default(),
            crew: Crew::new(cpu),
        }
    }

    /// Forgets all histograms.
    pub fn reset(&mut self) {
        self.pool.release_all();
    }

    /// Does a pass, and returns the best splits that it found.
    pub fn run(&mut self, work: Work<'_>, pass: Pass) -> Found {
        let Self { source, pool, crew } = self;
        let grove = work.gradients.grove;
        let planner = Planner::new(grove, source);
        let jobs = planner.jobs(work.step, work.partition, pool);
        let best: Vec<Mutex<Best>> = (0..2 * work.step.tasks.len()).map(|_| Mutex::default()).collect();
        let deals = source.deals() && pass != Pass::Search;

        // Hands take memory, so no more rows are dealt at once than the page has.
        let mut rest = jobs.as_slice();
        while !rest.is_empty() {
            let mut rows = 0;
            let fitting = rest.iter().take_while(|job| {
                rows += job.rows;
                !deals || rows <= source.page.rows
            });
            let jobs;
            (jobs, rest) = rest.split_at(fitting.count());

            let cost = jobs.iter().map(|job| planner.cost(job)).sum();
            let hands = if deals { deal(source, crew, work, jobs, cost) } else { Vec::new() };
            let pieces = planner.pieces(jobs, crew.threads_for(cost), !deals && pass != Pass::Search);
            for piece in pieces.iter().filter(|piece| piece.parts > 1 || jobs[piece.job].kept) {
                pool.claim(jobs[piece.job].built.slot, source.bands.len());
            }
            let shared =
                Shared { work, pass, source, pool, strip: source.strip_bands(grove.planes()), best: &best };
            crew.run(cost, pieces.iter(), |worker, piece| {
                worker.run(shared, &jobs[piece.job], piece, hands.get(piece.job).map_or(&[], Vec::as_slice));
            });
            jobs.iter().filter(|job| !job.kept).for_each(|job| pool.release(job.built.slot));
        }
        report(best.into_iter().map(Mutex::into_inner), &source.page.cuts, grove.planes())
    }

    /// The sums in the built children's histograms.
    pub fn built_len(&self, grove: &Grove, step: &Step) -> usize {
        built_slots(step).count() * grove.planes() * self.source.page.cuts.total_bins()
    }

    /// Calls `visit` with runs of the built children's sums, and with their places by child, plane and bin.
    pub fn visit_built(&self, grove: &Grove, step: &Step, mut visit: impl FnMut(usize, &mut [Sums])) {
        let cuts = &self.source.page.cuts;
        for (child, slot) in built_slots(step).enumerate() {
            self.pool.visit(slot, &self.source.bands, |plane, feature, sums| {
                visit((child * grove.planes() + plane) * cuts.total_bins() + cuts.bins(feature).start, sums);
            });
        }
    }
}

fn built_slots(step: &Step) -> impl Iterator<Item = u32> {
    let children = step.tasks.iter().flat_map(|task| task.children);
    children.filter(|child| child.origin == Origin::BUILT).map(|child| child.slot)
}

/// The hands of each job.
fn deal(
    source: &Source,
    crew: &mut Crew<Worker>,
    work: Work<'_>,
    jobs: &[Job],
    cost: usize,
) -> Vec<Vec<Hand>> {
    let empty = |job: &Job| (0..job.rows.div_ceil(HAND_ROWS)).map(|_| Hand::default()).collect();
    let mut hands: Vec<Vec<Hand>> = jobs.iter().map(empty).collect();
    let mut items = Vec::new();
    for (job, hands) in jobs.iter().zip(&mut hands) {
        let parts = hands.len();
        let rows = (0..parts).map(|part| work.partition.part_of(job.node, part, parts));
        items.extend(rows.zip(hands).map(|(rows, hand)| (job.tree, rows, hand)));
    }
    crew.run(cost, items.into_iter(), |worker, (tree, mut rows, hand)| {
        rows.take(HAND_ROWS, &mut worker.stage.tile);
        *hand = source.deal(work.gradients, tree, &mut worker.stage);
    });
    hands
}
