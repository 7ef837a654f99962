//! Which rows a column's sample comes from, and how much each of them stands for.
//!
//! Every row of positive weight holds a *ticket*: a hash of its number among such rows, divided by how
//! many times heavier than the mean it is. A column samples its values in the rows whose tickets are below
//! its *bar*, which is higher the fewer values it has. So heavy rows are not missed, nor are light rows
//! crowded out.

use std::ops::Range;

use rayon::prelude::*;

use crate::Result;
use crate::data::offsets_of;
use crate::math::hash;
use crate::train::Peers;

/// Tickets are below this number, so a column with this bar samples all its values.
pub(super) const FULL_BAR: u32 = 1 << 31;

/// The rows that a thread takes at a time.
const CHUNK_ROWS: usize = 1 << 15;

/// The rows of one batch that some column samples.
#[derive(Clone, Debug)]
pub struct Draw<'a> {
    /// The rows, rising.
    pub rows: Vec<usize>,
    /// The ticket of each.
    pub tickets: Vec<u32>,
    /// The weight of each, unless there are no weights.
    pub weights: Option<Vec<f32>>,
    /// A column samples the rows whose tickets are below its bar.
    pub bars: &'a [u32],
}

/// The bar at which a column of `values` values samples about `wanted` of them.
pub(super) fn bar_for(values: u64, wanted: usize) -> u32 {
    (u64::from(FULL_BAR) * wanted as u64).div_ceil(values.max(wanted as u64)) as u32
}

/// Hands out tickets to this process's rows, batch after batch.
pub(super) struct Lottery<'a> {
    weights: Option<&'a [f32]>,
    /// The mean of the positive weights of all processes, if any of them has weights.
    pub mean_weight: Option<f64>,
    /// The rows of positive weight in all processes.
    pub counted: u64,
    next_number: u64,
}

impl<'a> Lottery<'a> {
    pub(super) fn new(rows: usize, weights: Option<&'a [f32]>, peers: &dyn Peers) -> Result<Self> {
        // Mantissas are added up by exponent, which is exact.
        const EXPONENTS: usize = 255;
        let mut sums = vec![0i64; EXPONENTS + 1 + peers.count()];
        let mut add = |weight: f32, times: usize| {
            let exponent = (weight.to_bits() >> 23).max(1);
            sums[exponent as usize] += i64::from(weight.to_bits() - ((exponent - 1) << 23)) * times as i64;
            sums[EXPONENTS + 1 + peers.rank()] += times as i64;
        };
        match weights {
            Some(weights) => {
                weights.iter().filter(|&&weight| weight > 0.0).for_each(|&weight| add(weight, 1))
            }
            None => add(1.0, rows),
        }
        sums[EXPONENTS] = weights.is_some().into();
        peers.sum(&mut sums)?;

        let total: f64 = (0..EXPONENTS).map(|at| libm::scalbn(sums[at] as f64, at as i32 - 150)).sum();
        let counts = &sums[EXPONENTS + 1..];
        let counted = counts.iter().sum::<i64>() as u64;
        Ok(Self {
            weights,
            mean_weight: (sums[EXPONENTS] > 0).then_some(total / counted as f64),
            counted,
            next_number: counts[..peers.rank()].iter().sum::<i64>() as u64,
        })
    }

    /// The draw among the next rows.
    pub(super) fn draw<'b>(&mut self, rows: Range<usize>, bars: &'b [u32]) -> Draw<'b> {
        let weights = self.weights.map(|weights| &weights[rows.clone()]);
        let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
        let chunks = (0..rows.len().div_ceil(CHUNK_ROWS)).into_par_iter();
        let counted = chunks.map(|chunk| {
            (chunk * CHUNK_ROWS..rows.len().min((chunk + 1) * CHUNK_ROWS)).filter(|&row| weight(row) > 0.0)
        });
        let starts = offsets_of(counted.clone().map(Iterator::count).collect::<Vec<_>>());

        let (highest, mean) = (bars.iter().copied().max().unwrap_or(0), self.mean_weight.unwrap_or(1.0));
        let drawn = counted.zip(&starts).flat_map_iter(|(rows, &start)| {
            rows.zip(self.next_number + start as u64..).filter_map(|(row, number)| {
                let (ticket, weight) = ((hash(0, number) >> 33) as u32, f64::from(weight(row)));
                let ticket = if weight > mean { (f64::from(ticket) * mean / weight) as u32 } else { ticket };
                (ticket < highest).then_some((row, ticket))
            })
        });
        let (rows, tickets): (Vec<_>, Vec<_>) = drawn.unzip();
        self.next_number += starts[starts.len() - 1] as u64;
        let weights = self.mean_weight.map(|_| rows.iter().map(|&row| weight(row)).collect());
        Draw { rows, tickets, weights, bars }
    }
}

/// Integers in proportion to what sampled rows stand for: each one's weight, over its chance of being drawn.
/// None is zero, and their sum fits 62 bits.
pub(super) fn masses(weights: &[f32], mean_weight: f64, bar: u32) -> impl Iterator<Item = u64> {
    let odds = f64::from(FULL_BAR) / f64::from(bar);
    let mass = move |&weight: &f32| f64::from(weight).max(f64::from(weight).min(mean_weight) * odds);
    let greatest = weights.iter().map(mass).fold(f64::from(f32::from_bits(1)), f64::max);
    let factor = libm::scalbn(1.0, 60 - weights.len().max(1).ilog2() as i32 - libm::ilogb(greatest));
    weights.iter().map(move |weight| ((mass(weight) * factor) as u64).max(1))
}
