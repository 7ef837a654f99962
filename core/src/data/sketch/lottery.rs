//! Which rows a column's sample comes from, and how much each of them stands for.
//!
//! Every row of positive weight holds a *ticket*: a hash of its number among such rows, divided by how
//! many times heavier than the mean it is. A column samples its values in the rows whose tickets are below
//! its *bar*, which is higher the fewer values it has. So heavy rows are not missed, nor are light rows
//! crowded out.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use rayon::ThreadPool;
use rayon::prelude::*;

use crate::Result;
use crate::data::offsets_of;
use crate::math::hash;
use crate::train::{Numbering, Peers};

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

/// The exact sum of some weights.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct WeightSum {
    /// The mantissas, by exponent field.
    sums: [i64; 256],
    /// How many weights are not zero.
    positive: i64,
    /// How many were given, and not taken to be 1.
    given: i64,
}

impl WeightSum {
    fn of(weights: &[f32]) -> Self {
        let mut sum = Self { given: weights.len() as i64, ..Self::zeroed() };
        for weight in weights.iter().filter(|&&weight| weight > 0.0) {
            let exponent = (weight.to_bits() >> 23).max(1);
            sum.sums[exponent as usize] += i64::from(weight.to_bits() - ((exponent - 1) << 23));
            sum.positive += 1;
        }
        sum
    }

    fn plus(self, other: Self) -> Self {
        let sums = std::array::from_fn(|at| self.sums[at] + other.sums[at]);
        Self { sums, positive: self.positive + other.positive, given: self.given + other.given }
    }

    /// The mean of the positive weights.
    fn mean(&self) -> f64 {
        let terms = self.sums.iter().zip(-150..).map(|(&sum, exponent)| libm::scalbn(sum as f64, exponent));
        terms.sum::<f64>() / self.positive as f64
    }
}

/// Hands out tickets to this process's rows, batch after batch.
pub(super) struct Lottery<'a> {
    weights: Option<&'a [f32]>,
    /// The mean of the positive weights of all processes, if any of them has weights.
    pub mean_weight: Option<f64>,
    /// The rows of positive weight in all processes.
    pub counted: u64,
    /// Those of them in this one.
    pub counted_here: usize,
    /// Of those here.
    numbering: Numbering,
    /// How many of them have had their tickets.
    served: usize,
    threads: &'a ThreadPool,
}

impl<'a> Lottery<'a> {
    pub(super) fn new(
        rows: usize,
        weights: Option<&'a [f32]>,
        threads: &'a ThreadPool,
        peers: &dyn Peers,
    ) -> Result<Self> {
        let own = match weights {
            Some(all) => threads.install(|| {
                all.par_chunks(CHUNK_ROWS).map(WeightSum::of).reduce(WeightSum::zeroed, WeightSum::plus)
            }),
            None => WeightSum {
                sums: WeightSum::of(&[1.0]).sums.map(|sum| sum * rows as i64),
                positive: rows as i64,
                given: 0,
            },
        };
        let mut total = own;
        peers.sum(bytemuck::cast_slice_mut(std::slice::from_mut(&mut total)))?;
        let positive = |part: Range<usize>| match weights {
            Some(_) if part.len() == rows => own.positive as usize,
            Some(all) => all[part].iter().filter(|&&weight| weight > 0.0).count(),
            None => part.len(),
        };
        let (numbering, counted) = Numbering::among(peers, peers.turns(), rows, positive)?;
        Ok(Self {
            weights,
            mean_weight: (total.given > 0).then(|| total.mean()),
            counted,
            counted_here: own.positive as usize,
            numbering,
            served: 0,
            threads,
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
        let starts =
            offsets_of(self.threads.install(|| counted.clone().map(Iterator::count).collect::<Vec<_>>()));

        let (highest, mean) = (bars.iter().copied().max().unwrap_or(0), self.mean_weight.unwrap_or(1.0));
        let drawn = counted.zip(&starts).flat_map_iter(|(rows, &start)| {
            rows.zip(self.served + start..).filter_map(|(row, place)| {
                let number = self.numbering.of(place);
                let (ticket, weight) = ((hash(0, number) >> 33) as u32, f64::from(weight(row)));
                let ticket = if weight > mean { (f64::from(ticket) * mean / weight) as u32 } else { ticket };
                (ticket < highest).then_some((row, ticket))
            })
        });
        let (rows, tickets): (Vec<_>, Vec<_>) = self.threads.install(|| drawn.unzip());
        self.served += starts[starts.len() - 1];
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
