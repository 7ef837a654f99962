//! DART: each round is fitted with some earlier trees left out, which then make room for it.

use super::{Dart, DropNormalization, DropSampling};
use crate::forest::Member;
use crate::math::{hash, unit_interval};

impl Dart {
    /// The positions of the members that a round with this key leaves out, in order.
    pub(super) fn draw(&self, members: &[Member], key: u64) -> Vec<usize> {
        let random = |stream: u64, index: usize| unit_interval(hash(hash(key, stream), index as u64));
        if (self.rate_drop == 0.0 && !self.one_drop) || random(0, 0) < self.skip_drop.into() {
            return Vec::new();
        }
        let size = |member: &Member| match self.sample_type {
            DropSampling::Uniform => 1.0,
            DropSampling::Weighted => f64::from(member.weight),
        };
        let total: f64 = members.iter().map(size).sum();
        let rate = f64::from(self.rate_drop) * members.len() as f64 / total;
        let mut dropped: Vec<_> =
            (0..members.len()).filter(|&i| random(1, i) < rate * size(&members[i])).collect();
        if dropped.is_empty() && self.one_drop {
            let mut rest = random(2, 0) * total;
            dropped.extend(members.iter().position(|member| {
                rest -= size(member);
                rest <= 0.0
            }));
        }
        dropped
    }

    /// The factor on the weights of the dropped trees, and the weight of the new ones.
    pub(super) fn weights(&self, dropped: usize, eta: f32) -> (f32, f32) {
        let count = match self.normalize_type {
            _ if dropped == 0 => return (1.0, 1.0),
            DropNormalization::Tree => dropped as f32,
            DropNormalization::Forest => 1.0,
        };
        (count / (count + eta), 1.0 / (count + eta))
    }
}
