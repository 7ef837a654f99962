//! The way a row takes through a tree, written to be read. Every quick form must agree with this one.

use std::ops::Range;

use super::{MissingKind, Split, Test, Tree};

/// LightGBM reads any value of at most this magnitude as zero.
pub const LIGHTGBM_ZERO: f64 = 1e-35_f32 as f64;

/// Category codes lie below this: single precision cannot tell larger ones apart.
pub const CATEGORY_LIMIT: u32 = 1 << 24;

impl Tree {
    /// Whether a value goes to the left child of one of this tree's splits. NaN is missing.
    pub fn goes_left(&self, split: &Split, value: f64) -> bool {
        match &split.test {
            Test::Below(_) | Test::RightIfAmong(_) if value.is_nan() => split.default_left,
            Test::Below(threshold) => (value as f32) < *threshold,
            Test::RightIfAmong(set) => !(value as f32 >= 0.0 && self.contains(set, value as f32 as u32)),
            Test::AtMost(_, MissingKind::Nan) if value.is_nan() => split.default_left,
            Test::AtMost(threshold, missing) => {
                let value = if value.abs() > LIGHTGBM_ZERO { value } else { 0.0 };
                if value == 0.0 && *missing == MissingKind::Zero {
                    split.default_left
                } else {
                    value <= *threshold
                }
            }
            Test::LeftIfAmong(set) => value > -1.0 && self.contains(set, value as u32),
        }
    }

    /// The index of the leaf node that a dense row ends in. NaN is missing.
    pub fn leaf_of(&self, row: &[f64]) -> usize {
        let mut at = 0;
        while let Some(split) = &self.nodes[at].split {
            let left = self.goes_left(split, row[split.feature as usize]);
            at = split.children[usize::from(!left)] as usize;
        }
        at
    }

    /// The words of one category set.
    pub fn words(&self, set: &Range<u32>) -> &[u32] {
        &self.category_words[set.start as usize..set.end as usize]
    }

    /// The codes of one category set, in rising order.
    pub fn categories(&self, set: &Range<u32>) -> impl Iterator<Item = u32> {
        let words = self.words(set).iter().zip(0u32..).filter(|(word, _)| **word != 0);
        words.flat_map(|(word, at)| {
            (0..32).filter(move |bit| word >> bit & 1 == 1).map(move |bit| at * 32 + bit)
        })
    }

    /// Stores a set of codes below [`CATEGORY_LIMIT`], and returns the range by which a split names it.
    pub fn push_categories(&mut self, codes: impl IntoIterator<Item = u32>) -> Range<u32> {
        let start = self.category_words.len();
        for code in codes {
            let at = start + code as usize / 32;
            if at >= self.category_words.len() {
                self.category_words.resize(at + 1, 0);
            }
            self.category_words[at] |= 1 << (code % 32);
        }
        start as u32..self.category_words.len() as u32
    }

    fn contains(&self, set: &Range<u32>, code: u32) -> bool {
        self.words(set).get(code as usize / 32).is_some_and(|word| word >> (code % 32) & 1 == 1)
    }
}
