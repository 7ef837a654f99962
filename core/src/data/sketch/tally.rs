//! What one pass over all rows finds out about each column.

use bytemuck::{Pod, Zeroable};

use crate::data::{Key, MAX_BINS, MISSING, value_of};

/// The [`codes_for`] a value that is negative or has a fraction.
pub const NOT_A_CODE: u32 = u32::MAX;

/// The number of categories that a column needs to hold this value: its code and one more, but at most
/// one more than [`MAX_BINS`]; none for a missing value; or [`NOT_A_CODE`].
#[inline(always)]
pub fn codes_for(key: Key) -> u32 {
    // Adding 2^23 rounds a smaller number to a whole one, which is then the low bits of the sum.
    const WHOLE: f32 = (1 << 23) as f32;
    const LIMIT: Key = (MAX_BINS as f32).to_bits() as Key;
    let value = value_of(key.clamp(0, LIMIT));
    let sum = value + WHOLE;
    let codes = if (key >= 0) & (sum - WHOLE == value) { (sum.to_bits() & 0xffff) + 1 } else { NOT_A_CODE };
    if key == MISSING { 0 } else { codes }
}

/// One column's statistics over some rows. They merge exactly, in any order.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Tally {
    /// The rows that have a value.
    pub present: u64,
    /// Those of them whose weight is not zero.
    pub counted: u64,
    /// The least of the counted values.
    pub lowest: Key,
    /// The greatest of the counted values.
    pub highest: Key,
    /// In a categorical column, the greatest [`codes_for`] any value; otherwise 0.
    pub codes: u64,
}

impl Tally {
    /// The tally of no rows.
    pub const EMPTY: Self = Self { present: 0, counted: 0, lowest: Key::MAX, highest: MISSING, codes: 0 };

    /// Takes in the tally of other rows.
    #[inline(always)]
    pub fn merge(&mut self, other: &Self) {
        self.present += other.present;
        self.counted += other.counted;
        self.lowest = self.lowest.min(other.lowest);
        self.highest = self.highest.max(other.highest);
        self.codes = self.codes.max(other.codes);
    }

    /// Merges each column's tallies.
    pub fn merge_columns(all: &mut [Self], others: &[Self]) {
        all.iter_mut().zip(others).for_each(|(tally, other)| tally.merge(other));
    }
}
