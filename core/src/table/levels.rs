//! The categories of a column, gathered chunk by chunk and numbered by their sorted names.

use rustc_hash::{FxHashMap, FxHashSet};
use unicode_normalization::UnicodeNormalization;

use crate::data::{Categories, MAX_BINS, canonical};
use crate::{Error, Result};

/// The names seen so far.
#[derive(Default)]
pub(super) struct Levels {
    text: FxHashSet<String>,
    integers: FxHashSet<i64>,
}

impl Levels {
    /// Whether [`Self::add`] would change nothing.
    pub fn has_all(&self, names: &Categories) -> bool {
        match names {
            Categories::Unnamed => true,
            Categories::Integers(values) => values.iter().all(|value| self.integers.contains(value)),
            Categories::Text(names) => names.iter().all(|name| self.text.contains(name)),
        }
    }

    /// Adds a chunk's names. `column` describes the column, should there be too many.
    pub fn add(&mut self, names: &Categories, column: impl FnOnce() -> String) -> Result<()> {
        match names {
            Categories::Unnamed => {}
            Categories::Integers(values) => self.integers.extend(values),
            Categories::Text(names) => {
                for name in names {
                    if self.text.len() <= MAX_BINS && !self.text.contains(name) {
                        self.text.insert(name.clone());
                    }
                }
            }
        }
        if self.text.len().max(self.integers.len()) <= MAX_BINS {
            return Ok(());
        }
        Err(Error::Limit(format!(
            "{} has more than {MAX_BINS} different values, the limit for categories; ignore it if it \
             identifies rows, or merge its rare values",
            column()
        )))
    }

    /// The categories. With `as_integers`, names that all spell whole numbers become those numbers, so
    /// that a text file gives what a typed one does.
    pub fn finish(mut self, as_integers: bool) -> Categories {
        let integer = |name: &String| {
            let name = canonical(name);
            name.parse::<i64>().ok().filter(|value| value.to_string() == name)
        };
        match self.text.iter().map(integer).collect::<Option<Vec<_>>>() {
            Some(values) if as_integers || values.is_empty() && !self.integers.is_empty() => {
                self.integers.extend(values);
                Categories::Integers(sorted(self.integers))
            }
            _ => {
                self.text.extend(self.integers.iter().map(i64::to_string));
                Categories::Text(sorted(self.text))
            }
        }
    }
}

pub(super) fn sorted<T: Ord>(set: FxHashSet<T>) -> Vec<T> {
    let mut all: Vec<_> = set.into_iter().collect();
    all.sort_unstable();
    all
}

/// Two names that a person would take for the same: they differ in case, width or a final stop.
pub(super) fn lookalikes(categories: &Categories) -> Option<[&str; 2]> {
    let Categories::Text(names) = categories else { return None };
    let mut seen = FxHashMap::default();
    names.iter().find_map(|name| {
        let plain: String = name.trim().trim_end_matches('.').nfkc().flat_map(char::to_lowercase).collect();
        Some([seen.insert(plain, name)?.as_str(), name])
    })
}
