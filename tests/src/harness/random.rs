//! Seeded inputs that are the same on every machine.

use clboost_core::math::{hash, unit_interval};

/// A stream of random numbers.
pub struct Random {
    seed: u64,
    drawn: u64,
}

impl Random {
    /// The stream for this seed.
    pub fn new(seed: u64) -> Self {
        Self { seed: hash(0, seed), drawn: 0 }
    }

    /// 64 random bits.
    pub fn bits(&mut self) -> u64 {
        self.drawn += 1;
        hash(self.seed, self.drawn)
    }

    /// A whole number less than `bound`.
    pub fn below(&mut self, bound: usize) -> usize {
        (self.bits() % bound as u64) as usize
    }

    /// A number between `low` and `high`.
    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * unit_interval(self.bits()) as f32
    }

    /// True with this probability.
    pub fn chance(&mut self, probability: f64) -> bool {
        unit_interval(self.bits()) < probability
    }

    /// `len` values from `draw`.
    pub fn vec<T>(&mut self, len: usize, mut draw: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..len).map(|_| draw(self)).collect()
    }
}
