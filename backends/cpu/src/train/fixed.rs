//! Gradients in fixed point. They are converted where they are used, which is cheaper than reading
//! integers of twice the size from memory.

use std::ops::Range;

use clboost_core::train::grow::{Grove, Sums};
use multiversion::multiversion;

use super::memory::room;

/// The gradients that a grove is fitted to.
#[derive(Clone, Copy)]
pub struct Gradients<'a> {
    pub grove: &'a Grove,
    /// By output and then row.
    pairs: &'a [[f32; 2]],
    pub rows: usize,
}

/// Room for the gradients of some rows.
#[derive(Default)]
pub struct Staged {
    floats: Vec<[f32; 2]>,
    sums: Vec<Sums>,
}

impl<'a> Gradients<'a> {
    pub fn new(grove: &'a Grove, pairs: &'a [[f32; 2]], rows: usize) -> Self {
        Self { grove, pairs, rows }
    }

    /// All rows' floats for one output's plane, and their factors.
    pub fn of_output(&self, tree: usize, plane: usize) -> (&'a [[f32; 2]], [f32; 2]) {
        let output = self.grove.first_output + tree * self.grove.width + plane;
        (&self.pairs[output * self.rows..][..self.rows], self.grove.rules_of(tree)[plane].factors)
    }

    /// What consecutive rows add to one output's plane.
    pub fn of_range<'s>(
        &self,
        tree: usize,
        plane: usize,
        rows: Range<usize>,
        to: &'s mut Staged,
    ) -> &'s [Sums] {
        let (pairs, factors) = self.of_output(tree, plane);
        let sums = room(&mut to.sums, rows.len());
        convert(&pairs[rows], factors, sums);
        sums
    }

    /// What these rows, none of them idle, add to a plane.
    pub fn gather<'s>(&self, tree: usize, plane: usize, rows: &[u32], to: &'s mut Staged) -> &'s [Sums] {
        let sums = room(&mut to.sums, rows.len());
        if plane == self.grove.width {
            sums.fill(Sums::ONE_ROW);
            return sums;
        }
        let (pairs, factors) = self.of_output(tree, plane);
        let floats = room(&mut to.floats, rows.len());
        floats.iter_mut().zip(rows).for_each(|(float, &row)| *float = pairs[row as usize]);
        convert(floats, factors, sums);
        sums
    }
}

/// [`Sums::of_row`] for many rows. Its saturating casts do not vectorise, so it is called only when some
/// value is huge.
#[multiversion(targets = "simd")]
fn convert(pairs: &[[f32; 2]], factors: [f32; 2], sums: &mut [Sums]) {
    /// Adding this to a number below `LIMIT` leaves the nearest integer in the low bits.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    const LIMIT: f32 = (1u64 << 51) as f32;

    let mut greatest = 0;
    for (sums, &[gradient, hessian]) in sums.iter_mut().zip(pairs) {
        let least = if hessian > 0.0 { 1.0 } else { f32::NEG_INFINITY };
        let (gradient, hessian) = (gradient * factors[0], hessian * factors[1]);
        let hessian = if hessian < least { least } else { hessian };
        greatest = greatest.max(gradient.abs().to_bits()).max(hessian.abs().to_bits());
        sums.gradient = (f64::from(gradient) + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i64;
        sums.hessian = (f64::from(hessian) + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i64;
    }
    if greatest >= LIMIT.to_bits() {
        sums.iter_mut().zip(pairs).for_each(|(sums, &pair)| *sums = Sums::of_row(pair, factors));
    }
}
