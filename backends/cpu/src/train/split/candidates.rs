//! A list of candidate splits.

use std::ops::{Add, Sub};

use clboost_core::train::grow::{Choice, Sums};

use super::evaluate::{LANES, Scores};
use super::{Best, Query};
use crate::train::histogram::band::{Cell, Member, View};
use crate::train::memory::room;

/// How a run of candidates moves one cell after another across the split.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Numeric bins move left; missing values stay right.
    Rising,
    /// Numeric bins move right; missing values stay left.
    Falling,
    /// Categories move right; missing values stay left.
    First,
    /// Categories move left; missing values stay right.
    Last,
    /// Each category stands alone on the right, twice: with missing values left, and then right.
    OneHot,
}

/// Consecutive candidates of one feature.
struct Run {
    start: usize,
    member: Member,
    kind: Kind,
}

/// Candidates of one node that wait to be scored.
#[derive(Default)]
pub struct Candidates {
    /// The monotone direction that all of their features have.
    pub direction: f32,
    runs: Vec<Run>,
    /// The cell that each candidate moves.
    cells: Vec<Cell>,
    /// The sums that go left, by plane and then candidate.
    left: Vec<Vec<Sums>>,
    scores: Scores,
}

impl Candidates {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// Adds a run's cells, and returns its first candidate.
    #[inline(always)]
    fn start_run(
        &mut self,
        query: &Query<'_>,
        member: Member,
        kind: Kind,
        cells: impl Iterator<Item = Cell>,
    ) -> usize {
        let start = self.len();
        self.runs.push(Run { start, member, kind });
        self.cells.extend(cells);
        for left in room(&mut self.left, query.total.len()) {
            room(left, self.cells.len() + LANES);
        }
        start
    }

    /// Adds a candidate for each of `cells`, which moves that cell and all before it.
    #[inline(always)]
    pub fn push(
        &mut self,
        query: &Query<'_>,
        view: View<'_>,
        member: Member,
        kind: Kind,
        cells: impl Iterator<Item = Cell>,
    ) {
        let start = self.start_run(query, member, kind, cells);
        for (plane, (left, &total)) in self.left.iter_mut().zip(query.total).enumerate() {
            let (sums, cells) = (view.plane(plane), &self.cells[start..]);
            let left = &mut left[start..][..cells.len()];
            let term = |&cell: &Cell| sums[usize::from(cell)];
            match kind {
                // With no bin left out, no look-ups are needed.
                Kind::Rising if cells.len() == member.bins as usize => {
                    accumulate(left, Sums::default(), &sums[member.cells()], |&sums| sums, Sums::add);
                }
                Kind::Rising | Kind::Last => accumulate(left, Sums::default(), cells, term, Sums::add),
                _ => accumulate(left, total, cells, term, Sums::sub),
            }
        }
    }

    /// Adds a numeric feature's candidates with missing values right, and tells whether it has any missing.
    #[inline(always)]
    pub fn push_rising(&mut self, query: &Query<'_>, view: View<'_>, member: Member, cells: &[Cell]) -> bool {
        self.push(query, view, member, Kind::Rising, cells.iter().copied());
        let last = self.len() - 1;
        // No threshold lies above the last bin.
        if usize::from(self.cells[last]) + 1 == member.cells().end {
            self.cells.pop();
        }
        self.left.iter().zip(query.total).any(|(left, &total)| left[last] != total)
    }

    /// Adds the candidates that set one category against the rest.
    pub fn push_one_hot(&mut self, query: &Query<'_>, view: View<'_>, member: Member) {
        let start =
            self.start_run(query, member, Kind::OneHot, member.cells().flat_map(|cell| [cell as Cell; 2]));
        for (plane, (left, &total)) in self.left.iter_mut().zip(query.total).enumerate() {
            let sums = &view.plane(plane)[member.cells()];
            let present = sums.iter().fold(Sums::default(), |present, &sums| present + sums);
            for (pair, &sums) in left[start..].as_chunks_mut().0.iter_mut().zip(sums) {
                *pair = [total - sums, present - sums];
            }
        }
    }

    /// Scores the candidates, lets the first of the highest challenge `best`, and empties the list.
    #[inline(always)]
    pub fn settle(&mut self, query: &Query<'_>, best: &mut Best) {
        if !self.cells.is_empty()
            && let Some((winner, score)) = self.scores.highest(
                query,
                self.direction,
                &mut self.left,
                self.cells.len(),
                best.choice.score,
            )
        {
            self.challenge(winner, score, query.total.len(), best);
        }
        self.runs.clear();
        self.cells.clear();
    }

    fn challenge(&self, winner: usize, score: f32, planes: usize, best: &mut Best) {
        let Run { start, member, kind } = self.runs[self.runs.partition_point(|run| run.start <= winner) - 1];
        if !best.yields_to(score, member.feature) {
            return;
        }
        let code = |&cell: &Cell| u32::from(cell) - member.start;
        let (bin, default_left, apart) = match kind {
            Kind::Rising => (code(&self.cells[winner]) + 1, false, &[][..]),
            Kind::Falling => (code(&self.cells[winner]), true, &[][..]),
            Kind::First | Kind::Last => (0, kind == Kind::First, &self.cells[start..=winner]),
            Kind::OneHot => (0, (winner - start).is_multiple_of(2), &self.cells[winner..=winner]),
        };
        best.choice = Choice { score, feature: member.feature, bin, default_left: default_left.into() };
        best.left.clear();
        best.left.extend(self.left[..planes].iter().map(|left| left[winner]));
        best.apart.clear();
        best.apart.extend(apart.iter().map(code));
        best.apart_left = kind == Kind::Last;
    }
}

/// Fills `out` with what `operation` makes of `start` and the running sum of the items' terms.
#[inline(always)]
fn accumulate<T>(
    out: &mut [Sums],
    mut start: Sums,
    items: &[T],
    term: impl Fn(&T) -> Sums,
    operation: impl Fn(Sums, Sums) -> Sums,
) {
    // By fours, so that only one addition in four waits for the one before.
    let ((outs, last_outs), (fours, rest)) = (out.as_chunks_mut::<4>(), items.as_chunks::<4>());
    for (out, [a, b, c, d]) in outs.iter_mut().zip(fours) {
        let (a, b, c, d) = (term(a), term(b), term(c), term(d));
        *out = [
            operation(start, a),
            operation(start, a + b),
            operation(start, a + b + c),
            operation(start, a + b + c + d),
        ];
        start = out[3];
    }
    for (out, item) in last_outs.iter_mut().zip(rest) {
        start = operation(start, term(item));
        *out = start;
    }
}
