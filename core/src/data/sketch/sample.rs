//! Values drawn from one column.

use crate::data::Key;

/// Some of a column's values.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    /// The values.
    pub keys: Vec<Key>,
    /// The weight of each, or none if the rows have none.
    pub weights: Vec<f32>,
}

impl Sample {
    /// Puts the values in rising order.
    pub fn sort(&mut self) {
        if self.weights.is_empty() {
            return self.keys.sort_unstable();
        }
        let mut pairs: Vec<_> = self.keys.drain(..).zip(self.weights.drain(..)).collect();
        pairs.sort_unstable_by_key(|&(key, _)| key);
        (self.keys, self.weights) = pairs.into_iter().unzip();
    }
}
