//! Finding a category by its name.

use std::borrow::Cow;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

/// The code of each of some names.
#[derive(Debug)]
pub(crate) struct Codebook {
    count: usize,
    exact: FxHashMap<String, u32>,
    /// By [`canonical`] name; built when a name first has no exact match.
    loose: OnceLock<FxHashMap<String, u32>>,
}

impl Codebook {
    /// Code `i` is the `i`-th name.
    pub(crate) fn new(names: Vec<String>) -> Self {
        Self { count: names.len(), exact: names.into_iter().zip(0..).collect(), loose: OnceLock::new() }
    }

    /// The code of a name that is not in the book: the one after the last, which no split lists.
    pub(crate) fn unknown(&self) -> u32 {
        self.count as u32
    }

    /// The code of this name, or else of the first that is another spelling of it.
    pub(crate) fn code(&self, name: &str) -> u32 {
        let loose = || {
            let mut loose = FxHashMap::default();
            for (name, &code) in &self.exact {
                let first = loose.entry(canonical(name).into_owned()).or_insert(code);
                *first = code.min(*first);
            }
            loose
        };
        let code = self.exact.get(name).or_else(|| self.loose.get_or_init(loose).get(&*canonical(name)));
        code.copied().unwrap_or(self.unknown())
    }
}

/// A name without what files and tools change on their own: the spaces around it, the way accents are
/// stored, and the `.0` after a whole number.
pub(crate) fn canonical(name: &str) -> Cow<'_, str> {
    let name = name.trim();
    match name.split_once('.') {
        Some((whole, zeros)) if whole.parse::<i64>().is_ok() && zeros.bytes().all(|digit| digit == b'0') => {
            whole.into()
        }
        _ if name.is_ascii() => name.into(),
        _ => name.nfc().collect::<String>().into(),
    }
}
