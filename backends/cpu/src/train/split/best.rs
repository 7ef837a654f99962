//! The best split found so far.

use clboost_core::data::Cuts;
use clboost_core::train::grow::{Choice, Found, Sums};

/// A node's best split among some features.
pub struct Best {
    pub choice: Choice,
    /// By plane.
    pub left: Vec<Sums>,
    /// The categories that a categorical split sets apart.
    pub apart: Vec<u32>,
    /// Whether they go left.
    pub apart_left: bool,
}

impl Default for Best {
    fn default() -> Self {
        Self { choice: Choice::NONE, left: Vec::new(), apart: Vec::new(), apart_left: false }
    }
}

impl Best {
    /// Whether a split with this score on this feature is better.
    #[inline(always)]
    pub fn yields_to(&self, score: f32, feature: u32) -> bool {
        score > self.choice.score || score == self.choice.score && feature < self.choice.feature
    }

    /// Keeps the better of the two.
    pub fn offer(&mut self, other: Self) {
        if self.yields_to(other.choice.score, other.choice.feature) {
            *self = other;
        }
    }
}

/// The best split of each entry, as the growth loop takes them.
pub fn report(entries: impl ExactSizeIterator<Item = Best>, cuts: &Cuts, planes: usize) -> Found {
    let words = cuts.category_words();
    let mut found = Found {
        choices: Vec::with_capacity(entries.len()),
        left: vec![Sums::default(); entries.len() * planes],
        categories: vec![0; entries.len() * words],
    };
    for (entry, best) in entries.enumerate() {
        found.choices.push(best.choice);
        found.left[entry * planes..][..best.left.len()].copy_from_slice(&best.left);
        let right = &mut found.categories[entry * words..][..words];
        if best.apart_left {
            let bins = cuts.bins(best.choice.feature as usize).len();
            for (first, word) in (0..bins).step_by(32).zip(right.iter_mut()) {
                *word = u32::MAX >> 32usize.saturating_sub(bins - first);
            }
        }
        best.apart.iter().for_each(|&code| right[code as usize / 32] ^= 1 << (code % 32));
    }
    found
}
