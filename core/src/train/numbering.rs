//! The numbers that a process's rows have among those of all processes.

use std::ops::Range;
use std::sync::Arc;

use super::{Peers, Turn};
use crate::{Error, Result};

/// The numbers of some rows: consecutive within each of a few runs.
#[derive(Clone, Debug)]
pub struct Numbering {
    /// The first row of each run, rising from 0, and its number. There is at least one.
    pub runs: Arc<[[u64; 2]]>,
}

impl Numbering {
    /// One run.
    pub fn starting_at(first: u64) -> Self {
        Self { runs: Arc::new([[0, first]]) }
    }

    /// Numbers, in the order of `turns`, those of this process's `rows` rows that `count` finds in a range of
    /// them. With no turns, processes follow each other by rank. Also returns the count of all processes.
    pub(crate) fn among(
        peers: &dyn Peers,
        turns: &[Turn],
        rows: usize,
        count: impl Fn(Range<usize>) -> usize,
    ) -> Result<(Self, u64)> {
        let by_rank: Vec<_> = (0..peers.count()).map(|rank| Turn { rank, rows }).collect();
        let turns = if turns.is_empty() { &by_rank } else { turns };
        let own = || turns.iter().enumerate().filter(|(_, turn)| turn.rank == peers.rank());
        let stated: usize = own().map(|(_, turn)| turn.rows).sum();
        if stated != rows {
            return Err(Error::Data(format!(
                "worker {} has {rows} rows, and was said to have {stated}",
                peers.rank()
            )));
        }
        let (mut counts, mut start) = (vec![0; turns.len()], 0);
        for (index, turn) in own() {
            counts[index] = count(start..start + turn.rows) as i64;
            start += turn.rows;
        }
        peers.sum(&mut counts)?;

        let (mut runs, mut here, mut all) = (vec![[0, 0]], 0, 0);
        for (turn, count) in turns.iter().zip(counts) {
            if turn.rank == peers.rank() {
                runs.pop_if(|[first, _]| *first == here);
                runs.push([here, all]);
                here += count as u64;
            }
            all += count as u64;
        }
        Ok((Self { runs: runs.into() }, all))
    }

    fn run_of(&self, row: usize) -> usize {
        self.runs[1..].partition_point(|&[first, _]| first <= row as u64)
    }

    /// A row's number.
    #[inline]
    pub fn of(&self, row: usize) -> u64 {
        let [first, number] = self.runs[self.run_of(row)];
        number + (row as u64 - first)
    }

    /// The parts of `rows` that lie in one run, each with its first number.
    pub fn pieces(&self, rows: Range<usize>) -> impl Iterator<Item = (Range<usize>, u64)> {
        let later = self.runs[self.run_of(rows.start) + 1..].iter().map(|&[first, _]| first as usize);
        let ends = later.take_while(move |&first| first < rows.end).chain([rows.end]);
        ends.scan(rows.start, |start, end| Some(std::mem::replace(start, end)..end))
            .map(|piece| (piece.clone(), self.of(piece.start)))
    }

    /// The numbering of some of the rows, counted from the first of them.
    pub(crate) fn part(&self, rows: &Range<usize>) -> Self {
        Self {
            runs: self
                .pieces(rows.clone())
                .map(|(piece, number)| [(piece.start - rows.start) as u64, number])
                .collect(),
        }
    }
}
