//! Sums of floats with no rounding, and so with no order.

use bytemuck::{Pod, Zeroable};

/// The exact sum of up to 2^32 `f32`s; of any number if [`ExactSum::carried`] parts are added up.
///
/// Limb `i` counts units of `2^(8i - 150)`, and takes the numbers whose exponent field is `8i..8i + 8`.
/// The last two limbs count `+inf` and `-inf`; a NaN counts as both. Sums add limb by limb.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct ExactSum(pub [i64; ExactSum::LIMBS]);

const FINITE: usize = 32;

impl ExactSum {
    /// The number of integers in a sum.
    pub const LIMBS: usize = FINITE + 2;

    /// The sum of nothing.
    pub const ZERO: Self = Self([0; Self::LIMBS]);

    /// Adds a number. A subnormal one counts as zero.
    #[inline(always)]
    pub fn add(&mut self, term: f32) {
        let bits = term.to_bits();
        let field = bits >> 23 & 255;
        if field == 255 {
            self.0[FINITE] += i64::from(term != f32::NEG_INFINITY);
            self.0[FINITE + 1] += i64::from(term != f32::INFINITY);
        } else {
            let size = i64::from(((bits & 0x7f_ffff) | 0x80_0000) << (field & 7)) * i64::from(field != 0);
            self.0[field as usize >> 3] += if bits >> 31 == 1 { -size } else { size };
        }
    }

    /// The sum of both.
    pub fn plus(mut self, other: &Self) -> Self {
        self.0.iter_mut().zip(other.0).for_each(|(limb, more)| *limb += more);
        self
    }

    /// The same sum in its one canonical form, with the finite limbs but the highest in `0..256`.
    pub fn carried(mut self) -> Self {
        for limb in 0..FINITE - 1 {
            self.0[limb + 1] += self.0[limb] >> 8;
            self.0[limb] &= 255;
        }
        self
    }

    /// The sum, in double precision.
    pub fn value(self) -> f64 {
        let limbs = self.carried().0;
        let units = limbs[..FINITE].iter().rev().fold(0.0, |sum, &limb| sum * 256.0 + limb as f64);
        match (limbs[FINITE] > 0, limbs[FINITE + 1] > 0) {
            (false, false) => libm::scalbn(units, -150),
            (true, false) => f64::INFINITY,
            (false, true) => f64::NEG_INFINITY,
            (true, true) => f64::NAN,
        }
    }
}

impl FromIterator<f32> for ExactSum {
    fn from_iter<I: IntoIterator<Item = f32>>(terms: I) -> Self {
        let mut sum = Self::ZERO;
        terms.into_iter().for_each(|term| sum.add(term));
        sum
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum(terms: &[f32]) -> f64 {
        terms.iter().copied().collect::<ExactSum>().value()
    }

    #[test]
    fn a_small_term_survives_between_huge_ones() {
        assert_eq!(sum(&[f32::MAX, -1e-30, f32::MAX, -f32::MAX, -f32::MAX]), f64::from(-1e-30f32));
        assert_eq!(sum(&[f32::MAX, f32::MAX]), 2.0 * f64::from(f32::MAX));
    }

    #[test]
    fn infinities_and_nan_add_up_as_floats_do() {
        assert_eq!(sum(&[1.0, f32::INFINITY]), f64::INFINITY);
        assert_eq!(sum(&[1.0, f32::NEG_INFINITY]), f64::NEG_INFINITY);
        assert!(sum(&[f32::INFINITY, f32::NEG_INFINITY]).is_nan() && sum(&[1.0, f32::NAN]).is_nan());
    }
}
