//! Fixed-point gradient pairs.

use std::ops::{Add, AddAssign, Sub};

use bytemuck::{Pod, Zeroable};

/// A sum of gradients and a sum of hessians. Neither can pass 62 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Sums {
    /// The gradients.
    pub gradient: i64,
    /// The hessians.
    pub hessian: i64,
}

impl Sums {
    /// What one row adds to a count plane.
    pub const ONE_ROW: Self = Self { gradient: 0, hessian: 1 };

    /// One row's gradient and hessian in fixed point. A positive hessian never rounds to zero.
    #[inline(always)]
    pub fn of_row([gradient, hessian]: [f32; 2], factors: [f32; 2]) -> Self {
        let rounded = (hessian * factors[1]).round_ties_even() as i64;
        Self {
            gradient: (gradient * factors[0]).round_ties_even() as i64,
            hessian: if hessian > 0.0 { rounded.max(1) } else { rounded },
        }
    }

    /// The nearest floats, still in fixed-point units.
    #[inline(always)]
    pub fn to_floats(self) -> [f32; 2] {
        [self.gradient as f32, self.hessian as f32]
    }
}

impl Add for Sums {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { gradient: self.gradient + other.gradient, hessian: self.hessian + other.hessian }
    }
}

impl AddAssign for Sums {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Sums {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { gradient: self.gradient - other.gradient, hessian: self.hessian - other.hessian }
    }
}
