//! One thread's work on a piece: filling bands, and searching each while it is still in the cache.

use multiversion::multiversion;
use parking_lot::Mutex;

use super::band::{Band, Table, View};
use super::entries::Hand;
use super::plan::{Job, Piece};
use super::pool::Pool;
use super::source::{Request, Source, Stage};
use super::{Pass, Work};
use crate::train::split::{Best, FeatureSet, Query, Searcher};

/// A table marks its cells if the rows add to each less often than this.
const MARKED_BELOW_ENTRIES_PER_CELL: f32 = 0.5;

/// What the threads of one pass share.
#[derive(Clone, Copy)]
pub struct Shared<'a> {
    pub work: Work<'a>,
    pub pass: Pass,
    pub source: &'a Source,
    pub pool: &'a Pool,
    /// The bands in a strip.
    pub strip: usize,
    /// By entry.
    pub best: &'a [Mutex<Best>],
}

/// One thread's scratch memory.
#[derive(Default)]
pub struct Worker {
    pub stage: Stage,
    tables: Vec<Table>,
    searcher: Searcher,
}

impl Worker {
    /// Does a piece of a job. `hands` are the job's rows, if the source deals.
    pub fn run(&mut self, shared: Shared<'_>, job: &Job, piece: &Piece, hands: &[Hand]) {
        run(self, shared, job, piece, hands);
    }
}

#[multiversion(targets = "simd")]
fn run(worker: &mut Worker, shared: Shared<'_>, job: &Job, piece: &Piece, hands: &[Hand]) {
    let Shared { work: Work { gradients, partition, step }, pass, source, pool, strip, .. } = shared;
    let (grove, cuts) = (gradients.grove, &source.page.cuts);
    let query = |entry| Query::new(grove, cuts, step, entry);
    let mut best = [Best::default(), Best::default()];
    let mut search = |band: usize, built: View<'_>| {
        let layout: &Band = &source.bands[band];
        if let Some(derived) = job.derived {
            let mut parent = pool.band(derived.slot, band);
            parent.combine(built, |sum, term| sum - term);
            worker.searcher.search(&query(derived.entry), layout, parent.view(), &mut best[1]);
        }
        worker.searcher.search(&query(job.built.entry), layout, built, &mut best[0]);
    };

    if pass == Pass::Search {
        piece.bands.clone().for_each(|band| search(band, pool.band(job.built.slot, band).view()));
    } else {
        // A histogram that serves only its own search needs only the features of that search.
        let is_private = !job.kept && job.derived.is_none();
        let features = if is_private {
            query(job.built.entry).features
        } else {
            FeatureSet::of_tree(grove, cuts, job.tree)
        };
        let rows = partition.part_of(job.node, piece.part, piece.parts);
        worker.tables.resize_with(worker.tables.len().max(strip), Table::default);
        for bands in piece.bands.clone().step_by(strip).map(|first| first..piece.bands.end.min(first + strip))
        {
            let tables = &mut worker.tables[..bands.len()];
            for (band, table) in bands.clone().zip(tables.iter_mut()) {
                let entries = job.rows as f32 * source.bands[band].density;
                let marking = entries < MARKED_BELOW_ENTRIES_PER_CELL * source.bands[band].cells() as f32;
                table.open(grove.planes(), source.stride(band), marking);
            }
            let request =
                Request { gradients, tree: job.tree, rows: rows.clone(), bands: bands.clone(), features };
            source.fill(request, hands, tables, &mut worker.stage);
            for (band, table) in bands.zip(tables) {
                let cells = source.bands[band].cells();
                let built = table.finish(cells);
                let mut kept = (job.kept || piece.parts > 1).then(|| pool.band(job.built.slot, band));
                let is_whole =
                    kept.as_mut().is_none_or(|kept| kept.receive(built, cells, grove.planes(), piece.parts));
                if is_whole && pass == Pass::Both {
                    search(band, kept.as_ref().filter(|_| piece.parts > 1).map_or(built, |kept| kept.view()));
                }
                drop(kept);
                table.clear(cells);
            }
        }
    }
    for (target, best) in [Some(job.built), job.derived].into_iter().zip(best) {
        if let Some(target) = target {
            shared.best[target.entry].lock().offer(best);
        }
    }
}
