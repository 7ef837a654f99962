//! Split search.
//!
//! The candidates of one feature after another are listed in the order of
//! [`Choice`](clboost_core::train::grow::Choice), as the sums that each sends left, and scored a few hundred
//! at a time with vector instructions. A candidate that sends the same rows left as an earlier one cannot
//! win, so a small node lists only its occupied bins.

use std::sync::LazyLock;

use clboost_core::data::Cuts;
use clboost_core::train::grow::{Grove, NONE, Step, Sums};

use super::histogram::band::{Band, Cell, Member, View};

mod best;
pub use best::{Best, report};

mod candidates;
use candidates::{Candidates, Kind};

mod category;
use category::Ranking;

mod evaluate;

/// Candidates are scored once there are this many, while they are still in the first-level cache.
const BATCH: usize = 200;

static EVERY_CELL: LazyLock<Vec<Cell>> = LazyLock::new(|| (0..=Cell::MAX).collect());

/// Some features.
#[derive(Clone, Copy)]
pub struct FeatureSet<'a>(Option<&'a [u32]>);

impl<'a> FeatureSet<'a> {
    /// The features that any node of a tree may use.
    pub fn of_tree(grove: &'a Grove, cuts: &Cuts, tree: usize) -> Self {
        Self((!grove.masks.is_empty()).then(|| &grove.masks[tree * cuts.features().div_ceil(32)..]))
    }

    #[inline(always)]
    pub fn has(self, feature: u32) -> bool {
        self.0.is_none_or(|words| words[feature as usize / 32] >> (feature % 32) & 1 == 1)
    }
}

/// A node that is being searched.
pub struct Query<'a> {
    grove: &'a Grove,
    cuts: &'a Cuts,
    tree: usize,
    total: &'a [Sums],
    bounds: &'a [[f32; 2]],
    pub features: FeatureSet<'a>,
}

impl<'a> Query<'a> {
    pub fn new(grove: &'a Grove, cuts: &'a Cuts, step: &'a Step, entry: usize) -> Self {
        let task = &step.tasks[entry / 2];
        let mask = task.children[entry % 2].mask;
        Self {
            grove,
            cuts,
            tree: task.tree as usize,
            total: &step.totals[entry * grove.planes()..][..grove.planes()],
            bounds: &step.bounds[entry * grove.width..][..grove.width],
            features: FeatureSet((mask != NONE).then(|| &step.masks[mask as usize..])),
        }
    }
}

/// One thread's scratch memory.
#[derive(Default)]
pub struct Searcher {
    candidates: Candidates,
    ranking: Ranking,
}

impl Searcher {
    /// Improves `best` by the splits in one band.
    pub fn search(&mut self, query: &Query<'_>, band: &Band, view: View<'_>, best: &mut Best) {
        search(self, query, band, view, best);
    }

    /// Lists one feature's candidates. `cells` include all of its bins that are not empty.
    #[inline(always)]
    fn list(&mut self, query: &Query<'_>, view: View<'_>, member: Member, cells: &[Cell], best: &mut Best) {
        if !query.features.has(member.feature) {
            return;
        }
        let (candidates, feature) = (&mut self.candidates, member.feature as usize);
        let direction = query.grove.direction(feature);
        if candidates.len() >= BATCH || candidates.direction != direction {
            candidates.settle(query, best);
            candidates.direction = direction;
        }
        if !query.cuts.is_categorical(feature) {
            if candidates.push_rising(query, view, member, cells) {
                candidates.push(query, view, member, Kind::Falling, cells.iter().rev().copied());
            }
        } else if member.bins < query.grove.max_cat_to_onehot {
            candidates.push_one_hot(query, view, member);
        } else {
            let [first, last] = self.ranking.ends(query, view, member, cells);
            candidates.push(query, view, member, Kind::First, first);
            candidates.push(query, view, member, Kind::Last, last);
        }
    }
}

#[multiversion::multiversion(targets = "simd")]
fn search(searcher: &mut Searcher, query: &Query<'_>, band: &Band, view: View<'_>, best: &mut Best) {
    if let Some(mut occupied) = view.occupied {
        while let Some(&first) = occupied.first() {
            let member = band.members[usize::from(band.owners[usize::from(first)])];
            let end = member.cells().end;
            let bins = occupied.iter().take_while(|&&cell| usize::from(cell) < end).count();
            if bins > 0 {
                searcher.list(query, view, member, &occupied[..bins], best);
            }
            // With no bins, the first cell is a spare one.
            occupied = &occupied[bins.max(1)..];
        }
    } else {
        for &member in &band.members {
            searcher.list(query, view, member, &EVERY_CELL[member.cells()], best);
        }
    }
    searcher.candidates.settle(query, best);
}
