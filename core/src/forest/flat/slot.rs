//! From feature values to keys.

use std::cmp::Ordering;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::Ordered;
use super::order::Edge;
use crate::forest::LIGHTGBM_ZERO;

/// What a [`Slot`] makes of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotKind {
    /// The number of thresholds below it.
    Rank,
    /// The same, but a magnitude of at most [`LIGHTGBM_ZERO`] is missing.
    RankUnlessZero,
    /// The upper half of its bits in double precision, for linear leaves.
    HighWord,
    /// The lower half.
    LowWord,
}

/// One key of each row. A feature has several if its splits disagree on missing values, or have more
/// thresholds than a key can count; a feature that no tree uses has none.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Slot {
    /// The column that it reads.
    pub feature: u32,
    /// The key of a missing value.
    pub missing_key: u32,
    first: u32,
    /// The number of thresholds times 4, plus the kind.
    shape: u32,
}

impl Slot {
    /// What it makes of a value.
    #[inline(always)]
    pub fn kind(&self) -> SlotKind {
        match self.shape % 4 {
            0 => SlotKind::Rank,
            1 => SlotKind::RankUnlessZero,
            2 => SlotKind::HighWord,
            _ => SlotKind::LowWord,
        }
    }

    /// Its part of [`Ordered::thresholds`], in rising order.
    #[inline(always)]
    pub fn thresholds(&self) -> Range<usize> {
        self.first as usize..self.first as usize + self.shape as usize / 4
    }

    /// Whether `value` gets [`Slot::missing_key`].
    #[inline(always)]
    pub fn is_missing(&self, value: impl Ordered) -> bool {
        let zero = if self.kind() == SlotKind::RankUnlessZero { LIGHTGBM_ZERO } else { -1.0 };
        value.into().abs().partial_cmp(&zero) != Some(Ordering::Greater)
    }
}

/// The slots of a forest, in the order of their features.
#[derive(Debug)]
pub struct Slots {
    all: Vec<Slot>,
    pub(super) single: Vec<u32>,
    pub(super) double: Vec<u64>,
    narrow: bool,
    lightgbm: bool,
}

impl Slots {
    pub(super) fn new(narrow: bool, lightgbm: bool) -> Self {
        Self { all: Vec::new(), single: Vec::new(), double: Vec::new(), narrow, lightgbm }
    }

    /// Appends a slot, and returns its index.
    pub(super) fn push(&mut self, feature: u32, kind: SlotKind, edges: &[Edge], missing_key: u32) -> u32 {
        let (first, shape) = (self.single.len() as u32, 4 * edges.len() as u32 + kind as u32);
        self.all.push(Slot { feature, missing_key, first, shape });
        self.single.extend(edges.iter().map(|edge| edge.single));
        self.double.extend(edges.iter().map(|edge| edge.double));
        self.all.len() as u32 - 1
    }

    /// The slots. There are none only if no tree has a split.
    pub fn all(&self) -> &[Slot] {
        &self.all
    }

    /// Whether every key fits a byte.
    pub fn are_narrow(&self) -> bool {
        self.narrow
    }

    /// Whether rounding values to single precision leaves their keys as they are.
    pub fn are_single_precision(&self) -> bool {
        !self.lightgbm
    }

    /// The key of each slot in a sparse row with no entries.
    pub fn absent_keys(&self) -> impl Iterator<Item = u32> {
        let absent = if self.lightgbm { 0.0 } else { f32::NAN };
        self.all.iter().map(move |slot| self.key(slot, absent))
    }

    /// For each feature `f` up to the last one used, where its slots start; they end where those of
    /// `f + 1` start.
    pub fn feature_starts(&self) -> Vec<u32> {
        let mut starts = Vec::new();
        for (index, slot) in self.all.iter().enumerate() {
            starts.resize(slot.feature as usize + 1, index as u32);
        }
        starts.push(self.all.len() as u32);
        starts
    }

    /// The key of `value` in `slot`. NaN is missing.
    #[inline(always)]
    pub fn key<T: Ordered>(&self, slot: &Slot, value: T) -> u32 {
        let key = match slot.kind() {
            SlotKind::HighWord => (value.into().to_bits() >> 32) as u32,
            SlotKind::LowWord => value.into().to_bits() as u32,
            SlotKind::Rank | SlotKind::RankUnlessZero => {
                let place = value.order();
                T::thresholds(self)[slot.thresholds()].partition_point(|&edge| edge < place) as u32
            }
        };
        std::hint::select_unpredictable(slot.is_missing(value), slot.missing_key, key)
    }
}
