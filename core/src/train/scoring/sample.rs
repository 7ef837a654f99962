//! Row sampling, as a backend sees it.

use crate::math::{Real, flush, hash};

/// A magnitude's bin is its bits shifted by this: its exponent and three more bits.
pub const MAGNITUDE_SHIFT: u32 = 20;

/// How many rows have a magnitude in each bin. Bin 0 is never read, so it need not be counted.
///
/// A row's magnitude is the square root of the sum of its [`magnitude_term`]s, in the order of the outputs.
pub type Magnitudes = [i64; 1 << (31 - MAGNITUDE_SHIFT)];

/// Which rows keep their gradients.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sample {
    /// All.
    All,
    /// Those whose [`draw`] is below `rate`.
    Uniform {
        /// The key of the draws.
        key: u64,
        /// The chance of each row.
        rate: f32,
    },
    /// Each row is weighed by its [`importance`].
    Important {
        /// The key of the draws.
        key: u64,
        /// The chance of a row of magnitude 1.
        rate: f32,
    },
}

/// A row's random number, in (0, 1).
#[inline(always)]
pub fn draw(key: u64, row: u64) -> f32 {
    ((hash(key, row) >> 40) as i32 | 1) as f32 * (1.0 / 16_777_216.0)
}

/// What one output adds to the square of a row's magnitude.
#[inline(always)]
pub fn magnitude_term<R: Real>([gradient, hessian]: [R; 2]) -> R {
    flush(gradient * gradient + hessian * hessian * 0.1.into())
}

/// Zero for a row that is left out, and otherwise the inverse of its chance, which keeps sums unbiased.
#[inline(always)]
pub fn importance<R: Real>(draw: R, magnitude: R, rate: R) -> R {
    let chance = (magnitude * rate).lesser(1.0.into());
    R::select(draw.less(chance), chance.reciprocal(), 0.0.into())
}
