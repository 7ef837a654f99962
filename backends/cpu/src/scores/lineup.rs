//! Sorting the rows of each segment.

use std::ops::Range;

use clboost_core::math::flush;
use clboost_core::train::scoring::{Lineup, Order};
use rayon::prelude::*;

use super::CpuScores;

/// A segment this long is sorted, and mapped, by several threads.
pub const LONG: usize = 32_768;

/// Some whole segments in sorted order. Positions count from the first of their rows.
pub struct Line {
    /// The first of the rows.
    pub first_row: usize,
    /// Each segment's positions.
    pub segments: Vec<Range<usize>>,
    /// The row at each position, counted from `first_row`.
    pub rows: Vec<u32>,
    pub predictions: Vec<f32>,
    pub labels: Vec<f32>,
    pub weights: Vec<f32>,
    /// The first and the last position of each position's run.
    pub runs: Vec<[u32; 2]>,
    /// Empty unless the order counts them.
    pub passed: Vec<u32>,
}

impl Line {
    /// Lines up the segments between `starts`. `fixed` has all the shard's rows in the lineup's order if
    /// that is fixed and known, and by label for [`Order::LabelThenPrediction`].
    pub fn new(
        scores: &CpuScores,
        predictions: &[f32],
        lineup: &Lineup,
        starts: &[u32],
        fixed: Option<&[u32]>,
    ) -> Self {
        let all = starts[0] as usize..starts[starts.len() - 1] as usize;
        let segments: Vec<_> = starts
            .windows(2)
            .map(|ends| ends[0] as usize - all.start..ends[1] as usize - all.start)
            .collect();
        let predictions = &predictions[lineup.column * scores.shape.rows..][all.clone()];
        let labels = &scores.labels[scores.shape.label_offset(lineup.column)..][all.clone()];
        let weights = scores.weights.get(all.clone());
        let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
        let key = |row: usize| descending(lineup.order.key(predictions[row], labels[row], weight(row)));

        let mut rows: Vec<u32> = match fixed {
            Some(fixed) => fixed[all.clone()].iter().map(|row| row - all.start as u32).collect(),
            None => (0..all.len() as u32).collect(),
        };
        let mut passed = Vec::new();
        if fixed.is_none() || !lineup.order.is_fixed() {
            let entry =
                |(position, &row): (usize, &u32)| u64::from(key(row as usize)) << 32 | position as u64;
            let mut entries: Vec<_> = rows.iter().enumerate().map(entry).collect();
            for segment in &segments {
                match &mut entries[segment.clone()] {
                    long if long.len() >= LONG => scores.cpu.pool().install(|| long.par_sort_unstable()),
                    short => short.sort_unstable(),
                }
            }
            if lineup.order == Order::LabelThenPrediction {
                passed = count_passed(&entries);
            }
            rows = entries.iter().map(|&entry| rows[entry as u32 as usize]).collect();
        }

        let gather = |values: &[f32]| rows.iter().map(|&row| flush(values[row as usize])).collect::<Vec<_>>();
        let mut line = Self {
            first_row: all.start,
            segments,
            predictions: gather(predictions),
            labels: gather(labels),
            weights: weights.map_or_else(|| vec![1.0; all.len()], gather),
            runs: (0..all.len() as u32).map(|position| [position; 2]).collect(),
            passed,
            rows,
        };
        if lineup.ties {
            line.join_ties(lineup.order);
        }
        line
    }

    fn join_ties(&mut self, order: Order) {
        let key = |at: usize| order.key(self.predictions[at], self.labels[at], self.weights[at]);
        for segment in &self.segments {
            let mut first = segment.start;
            for end in segment.start + 1..=segment.end {
                if end == segment.end || key(end) != key(first) {
                    self.runs[first..end].fill([first as u32, end as u32 - 1]);
                    first = end;
                }
            }
        }
    }
}

/// An integer that rises as `key` falls.
fn descending(key: f32) -> u32 {
    let bits = key.to_bits();
    bits ^ (!((bits as i32) >> 31) as u32 >> 1)
}

/// For each sorted entry, the entries ahead of it that started behind it, counted in a Fenwick tree.
fn count_passed(entries: &[u64]) -> Vec<u32> {
    let mut tree = vec![0; entries.len() + 1];
    let count = |entry: &u64| {
        // Counting from the back makes "started behind" a prefix.
        let own = entries.len() - *entry as u32 as usize;
        let (mut passed, mut node) = (0, own);
        while node > 0 {
            passed += tree[node];
            node &= node - 1;
        }
        node = own;
        while node < tree.len() {
            tree[node] += 1;
            node += 1 << node.trailing_zeros();
        }
        passed
    };
    entries.iter().map(count).collect()
}
