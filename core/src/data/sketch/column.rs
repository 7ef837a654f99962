//! What is known of one numeric column's values, and how it merges with what others know.

use super::lottery::{FULL_BAR, masses};
use super::quantile::Distribution;
use super::sample::Sample;
use super::tally::Tally;
use crate::backend::SamplePart;
use crate::data::Key;

/// Whether a column has values that its sample may lack.
fn is_partial(bar: u32) -> bool {
    bar < FULL_BAR
}

/// What decides a column's bounds besides its values.
#[derive(Clone, Copy)]
pub(super) struct Rules<'a> {
    pub max_bin: usize,
    pub mean_weight: Option<f64>,
    pub bar: u32,
    pub tally: &'a Tally,
}

impl Rules<'_> {
    /// The bounds for a whole sample, whose keys rise.
    fn bounds(self, keys: &[Key], weights: &[f32]) -> Vec<Key> {
        let mut values = match self.mean_weight {
            Some(mean) => Distribution::of(keys, masses(weights, mean, self.bar)),
            None => Distribution::of(keys, std::iter::repeat(1)),
        };
        if !is_partial(self.bar) && values.len() <= self.max_bin {
            return values.bounds(self.max_bin);
        }
        values.extend_to(self.tally.lowest, self.tally.highest);
        // One bin fewer leaves room for the missing symbol in a byte, or in a power of two of counters.
        values.bounds(self.max_bin - usize::from(self.max_bin >= 256 && self.max_bin.is_power_of_two()))
    }
}

/// A column's sample, and its distinct values while they are few.
#[derive(Debug, Default)]
pub(super) struct ColumnSketch {
    sample: Sample,
    /// Stands in for the sample if that came in one piece.
    bounds: Option<Vec<Key>>,
    /// `None` once there are too many, or if the sample will have them all.
    distinct: Option<Vec<Key>>,
}

impl ColumnSketch {
    pub(super) fn new(bar: u32) -> Self {
        Self { distinct: is_partial(bar).then(Vec::new), ..Self::default() }
    }

    /// Whether the column may yet turn out to have a bin for each value, some of which its sample lacks.
    pub(super) fn wants_distinct(&self) -> bool {
        self.distinct.is_some()
    }

    /// Takes a part of the sample. `whole` says that no others will come.
    pub(super) fn add_sample(&mut self, part: SamplePart<'_>, whole: bool, rules: Rules<'_>) {
        let SamplePart { keys, weights, .. } = part;
        if self.wants_distinct() && keys.chunk_by(Key::eq).nth(rules.max_bin).is_some() {
            self.distinct = None;
        }
        if whole && !keys.is_empty() {
            self.bounds = Some(rules.bounds(keys, weights));
        } else {
            self.sample.keys.extend(keys);
            self.sample.weights.extend(weights);
        }
    }

    /// Takes the distinct values of some rows; `None` for more than `max_bin`.
    pub(super) fn add_distinct(&mut self, keys: Option<&[Key]>, max_bin: usize) {
        self.distinct = self.distinct.take().zip(keys).and_then(|(mut all, keys)| {
            all.extend(keys);
            all.sort();
            all.dedup();
            (all.len() <= max_bin).then_some(all)
        });
    }

    /// Appends the sketch to a message for other processes.
    pub(super) fn write(&self, message: &mut Vec<i32>) {
        let parts = [
            Some(&self.sample.keys[..]),
            Some(bytemuck::cast_slice(&self.sample.weights)),
            self.distinct.as_deref(),
        ];
        for part in parts {
            message.push(part.map_or(-1, |part| part.len() as i32));
            message.extend(part.unwrap_or_default());
        }
    }

    /// Merges in the next sketch of a message. `None` means that the message is cut short.
    pub(super) fn read(&mut self, message: &mut &[i32], max_bin: usize) -> Option<()> {
        let mut next = || match usize::try_from(*message.split_off_first()?) {
            Ok(len) => message.split_off(..len).map(Some),
            Err(_) => Some(None),
        };
        self.sample.keys.extend(next()??);
        self.sample.weights.extend(bytemuck::cast_slice::<_, f32>(next()??));
        self.add_distinct(next()?, max_bin);
        Some(())
    }

    /// The least value of each bin.
    pub(super) fn into_bounds(mut self, rules: Rules<'_>) -> Vec<Key> {
        self.distinct.or(self.bounds).unwrap_or_else(|| {
            self.sample.sort();
            rules.bounds(&self.sample.keys, &self.sample.weights)
        })
    }
}
