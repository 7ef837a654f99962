//! Sharing rows among backends by their speed.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use crate::Result;
use crate::train::{Alone, Team};

/// A backend's first piece is this fraction of an even share, so that a slow one cannot hold up the rest.
const FIRST_PIECES: usize = 128;

/// No piece is shorter, except the last.
const LEAST_ROWS: usize = 64;

/// The rows that nobody has taken yet.
struct Remaining<'a> {
    rows: Range<usize>,
    out: &'a mut [f32],
    /// Each worker's rows a second on its latest piece; 0 before its first is done.
    speeds: Vec<f64>,
}

/// Calls `work(worker, rows, out)` on pieces that together cover `out`, which has `columns` values for
/// each row. The workers run at once, and each takes pieces in proportion to the speed that it has shown.
pub(super) fn share_rows<W: Sync>(
    workers: &[W],
    columns: usize,
    out: &mut [f32],
    work: impl Fn(&W, Range<usize>, &mut [f32]) -> Result<()> + Sync,
) -> Result<()> {
    if out.is_empty() {
        return Ok(());
    }
    let rows = out.len() / columns;
    if let [only] = workers {
        return work(only, 0..rows, out);
    }
    let least = (rows / (FIRST_PIECES * workers.len())).max(LEAST_ROWS);
    let remaining = Mutex::new(Remaining { rows: 0..rows, out, speeds: vec![0.0; workers.len()] });
    let take = |position| remaining.lock().take(position, least, columns);
    let each = Team::new(workers.iter().collect(), Arc::new(Alone)).each(|position, worker| {
        while let Some((piece, out)) = take(position) {
            let (started, rows) = (Instant::now(), piece.len() as f64);
            work(worker, piece, out).inspect_err(|_| remaining.lock().rows = 0..0)?;
            remaining.lock().speeds[position] = rows / started.elapsed().as_secs_f64().max(1e-9);
        }
        Ok(())
    });
    each.map(drop)
}

impl<'a> Remaining<'a> {
    /// Half of a worker's share of what is left, so that later pieces can make up for a wrong guess.
    fn take(&mut self, worker: usize, least: usize, columns: usize) -> Option<(Range<usize>, &'a mut [f32])> {
        let share = self.speeds[worker] / self.speeds.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let count = ((self.rows.len() as f64 * share / 2.0) as usize).max(least).min(self.rows.len());
        let piece = self.rows.start..self.rows.start + count;
        self.rows.start = piece.end;
        self.out.split_off_mut(..count * columns).filter(|_| count > 0).map(|out| (piece, out))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worker_three_times_as_quick_takes_three_times_the_rows() {
        let taken_by = |worker| {
            let mut out = vec![0.0; 1600];
            let mut remaining = Remaining { rows: 0..800, out: &mut out, speeds: vec![300.0, 100.0, 0.0] };
            remaining.take(worker, 10, 2).map(|(rows, out)| (rows, out.len()))
        };
        assert_eq!([0, 1, 2].map(taken_by), [Some((0..300, 600)), Some((0..100, 200)), Some((0..10, 20))]);
    }

    #[test]
    fn the_failure_of_one_piece_is_the_result() {
        let work = |_: &(), rows: Range<usize>, _: &mut [f32]| match rows.contains(&5000) {
            true => Err(crate::Error::Data("row 5000".into())),
            false => Ok(()),
        };
        let failure = share_rows(&[(), (), ()], 1, &mut [0.0; 9000], work).unwrap_err();
        assert_eq!(failure.to_string(), "row 5000");
    }
}
