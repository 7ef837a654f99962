//! The number trait.

use std::ops::{Add, BitAnd, BitOr, Mul, Neg, Not, Sub};

/// A single-precision number, or something that stands for one.
///
/// There is no division and no built-in function: vendors round those differently. There is no fused
/// multiply-add either, which some devices and older processors emulate slowly. Some devices flush
/// subnormal numbers to zero, so a formula must keep away from them.
pub trait Real:
    Copy + From<f32> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Neg<Output = Self>
{
    /// The result of a comparison.
    type Bool: Copy + BitAnd<Output = Self::Bool> + BitOr<Output = Self::Bool> + Not<Output = Self::Bool>;

    /// `self < other`.
    fn less(self, other: Self) -> Self::Bool;

    /// `self <= other`.
    fn at_most(self, other: Self) -> Self::Bool;

    /// `yes` where `condition` holds, otherwise `no`. Both have been computed.
    fn select(condition: Self::Bool, yes: Self, no: Self) -> Self;

    /// The number whose bits are `add + multiply * (self's bits >> shift)`, in wrapping arithmetic.
    fn map_bits(self, shift: u32, multiply: i32, add: u32) -> Self;

    /// The number whose bits are `self`'s, masked.
    fn mask_bits(self, mask: u32) -> Self;

    /// The magnitude.
    #[inline(always)]
    fn abs(self) -> Self {
        self.mask_bits(0x7fff_ffff)
    }

    /// The lesser; `other` if either is NaN.
    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        Self::select(self.less(other), self, other)
    }

    /// The greater; `other` if either is NaN.
    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        Self::select(other.less(self), self, other)
    }

    /// `1 / self` within two units in the last place, for `self` between 2^-125 and 2^125.
    #[inline(always)]
    fn reciprocal(self) -> Self {
        // Negating the bits negates the logarithm, to within 5%. Each Newton step squares that error.
        let mut estimate = self.map_bits(0, -1, 0x7ef3_11c7);
        estimate = estimate * (Self::from(2.0) - self * estimate);
        estimate = estimate * (Self::from(2.0) - self * estimate);
        estimate + estimate * (Self::from(1.0) - self * estimate)
    }
}

impl Real for f32 {
    type Bool = bool;

    #[inline(always)]
    fn less(self, other: Self) -> bool {
        self < other
    }

    #[inline(always)]
    fn at_most(self, other: Self) -> bool {
        self <= other
    }

    #[inline(always)]
    fn select(condition: bool, yes: Self, no: Self) -> Self {
        if condition { yes } else { no }
    }

    #[inline(always)]
    fn map_bits(self, shift: u32, multiply: i32, add: u32) -> Self {
        Self::from_bits((self.to_bits() >> shift).wrapping_mul(multiply as u32).wrapping_add(add))
    }

    #[inline(always)]
    fn mask_bits(self, mask: u32) -> Self {
        Self::from_bits(self.to_bits() & mask)
    }
}
