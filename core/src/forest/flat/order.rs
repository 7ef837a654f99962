//! Floats as integers in the same order, which a device compares exactly whatever it does to subnormals.

use bytemuck::Pod;

use super::Slots;
use crate::data::Number;

/// A feature value: `f32` or `f64`.
pub trait Ordered: Number + Pod {
    /// An unsigned integer of the same size.
    type Order: Pod + Ord + Send + Sync;

    /// The value's place in the order of all numbers. -0 comes just before +0, and no number has place 0.
    fn order(self) -> Self::Order;

    /// The thresholds of all slots, as the places of the greatest numbers of this type that go left.
    fn thresholds(slots: &Slots) -> &[Self::Order];
}

impl Ordered for f32 {
    type Order = u32;

    #[inline(always)]
    fn order(self) -> u32 {
        self.to_bits() ^ ((self.to_bits() as i32 >> 31) as u32 | 1 << 31)
    }

    #[inline(always)]
    fn thresholds(slots: &Slots) -> &[u32] {
        &slots.single
    }
}

impl Ordered for f64 {
    type Order = u64;

    #[inline(always)]
    fn order(self) -> u64 {
        self.to_bits() ^ ((self.to_bits() as i64 >> 63) as u64 | 1 << 63)
    }

    #[inline(always)]
    fn thresholds(slots: &Slots) -> &[u64] {
        &slots.double
    }
}

/// The boundary between the numbers that go left and those that go right, in both precisions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Edge {
    pub double: u64,
    pub single: u32,
}

impl Edge {
    /// No number goes left.
    pub const LOWEST: Self = Self { double: 0, single: 0 };

    /// Numbers up to `limit` go left.
    pub fn at_most(limit: f64) -> Self {
        let nearest = limit as f32;
        let single = if f64::from(nearest) > limit { nearest.next_down() } else { nearest };
        // Adding zero turns -0 into +0, so that both zeros go left.
        Self { double: (limit + 0.0).order(), single: (single + 0.0).order() }
    }

    /// Numbers go left if, rounded to single precision, they are below `limit`.
    pub fn below(limit: f32) -> Self {
        if limit == f32::NEG_INFINITY {
            return Self::LOWEST;
        }
        // In rounding, infinity stands where 2^128 would.
        let top = 2.0 * f64::from(f32::from_bits(254 << 23));
        let finite = |number: f32| f64::from(number).clamp(-top, top);
        let halfway = (finite(limit.next_down()) + finite(limit)) / 2.0;
        Self::at_most(if (halfway as f32) < limit { halfway } else { halfway.next_down() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZES: [f32; 8] = [0.0, 1e-45, 1e-38, 0.1, 1.0, 16_777_215.0, f32::MAX, f32::INFINITY];

    /// Each number with its neighbours in both precisions, and the points where rounding turns.
    fn numbers() -> Vec<f64> {
        let singles = SIZES.into_iter().flat_map(|x| [x.next_down(), x, x.next_up()]);
        let halfway = |x: f32| [x.into(), f64::from(x) + (f64::from(x) - f64::from(x.next_down())) / 2.0];
        let below = SIZES.map(|x| (f64::from(x) + f64::from(x.next_down())) / 2.0);
        let doubles = singles.flat_map(halfway).chain(below).chain([1e300]).filter(|x| !x.is_nan());
        doubles.flat_map(|x| [x.next_down(), x, x.next_up()]).flat_map(|x| [x, -x]).collect()
    }

    #[test]
    fn edges_decide_like_the_comparisons_they_stand_for() {
        for value in numbers() {
            let single = value as f32;
            for limit in numbers() {
                let (at_most, below) = (Edge::at_most(limit), Edge::below(limit as f32));
                assert_eq!(value.order() <= at_most.double, value <= limit, "{value:e} <= {limit:e}");
                assert_eq!(single.order() <= at_most.single, f64::from(single) <= limit, "{limit:e}");
                assert_eq!(value.order() <= below.double, single < limit as f32, "{value:e} < {limit:e}");
                assert_eq!(single.order() <= below.single, single < limit as f32, "{single:e} < {limit:e}");
            }
        }
    }
}
