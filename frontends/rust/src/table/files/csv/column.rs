//! The cells of one column within one block, as they are parsed.

use clboost_core::data::Categories;
use clboost_core::table::{Cells, Coded, Precision, Reading};
use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

use super::cell::{Cell, Spelling};

/// Decides from a sample of its cells whether a column holds numbers or text.
#[derive(Default)]
pub(super) struct Tally {
    /// How often each value occurs, and whether it is a word.
    seen: FxHashMap<Box<[u8]>, (usize, bool)>,
}

impl Tally {
    /// More distinct values than this would not change the answer.
    const ENOUGH: usize = 500;

    pub(super) fn add(&mut self, text: &[u8], spelling: &Spelling) {
        if let Some((count, _)) = self.seen.get_mut(text) {
            *count += 1;
        } else if self.seen.len() < Self::ENOUGH {
            match spelling.read(text) {
                Cell::Missing => {}
                cell => drop(self.seen.insert(text.into(), (1, cell == Cell::Word))),
            }
        }
    }

    /// Text only if words prevail, both among the cells and among the distinct values: a few words
    /// among numbers are mistakes, and so is one word that stands for "unknown" in most rows.
    pub(super) fn holds_text(&self) -> Option<bool> {
        let total = |words: bool| {
            let counts = self.seen.values().filter(|seen| seen.1 == words).map(|seen| seen.0);
            (counts.clone().count(), counts.sum::<usize>())
        };
        let (words, numbers) = (total(true), total(false));
        (!self.seen.is_empty()).then_some(words.0 > numbers.0 && words.1 >= numbers.1)
    }
}

/// Collects a column's cells.
pub(super) enum Builder<'a> {
    Single(Vec<f32>, Form),
    Double(Vec<f64>, Form),
    Text(Text<'a>),
}

impl<'a> Builder<'a> {
    pub(super) fn new(reading: &'a Reading, rows: usize) -> Self {
        match reading {
            Reading::Numbers(Precision::Single) => Self::Single(Vec::with_capacity(rows), Form::default()),
            Reading::Numbers(Precision::Double) | Reading::Codes => {
                Self::Double(Vec::with_capacity(rows), Form::default())
            }
            _ => Self::Text(Text {
                reading,
                short: FxHashMap::default(),
                long: FxHashMap::default(),
                names: Vec::new(),
                keys: Vec::with_capacity(rows),
            }),
        }
    }

    /// Adds a cell, or says what is wrong with it.
    #[inline]
    pub(super) fn push(&mut self, text: &[u8], spelling: &Spelling) -> Result<(), &'static str> {
        match self {
            Self::Single(values, form) => values.push(form.value(text, spelling)? as f32),
            Self::Double(values, form) => values.push(form.value(text, spelling)?),
            Self::Text(column) => column.push(text, spelling)?,
        }
        Ok(())
    }

    /// A number in a column that began with words, if numbers have come to prevail in this block.
    pub(super) fn late_number(&self, spelling: &Spelling) -> Option<&str> {
        let Self::Text(Text { reading: Reading::Words, names, .. }) = self else { return None };
        let sample = &names[..names.len().min(Tally::ENOUGH)];
        let numbers: Vec<_> =
            sample.iter().filter(|name| matches!(spelling.read(name.as_bytes()), Cell::Number(_))).collect();
        (numbers.len() >= 10 && 2 * numbers.len() > sample.len()).then(|| numbers[0].as_str())
    }

    pub(super) fn finish(self) -> Cells {
        match self {
            Self::Single(values, _) => Cells::Numbers(Box::new(values)),
            Self::Double(values, _) => Cells::Numbers(Box::new(values)),
            Self::Text(Text { names, keys, .. }) => {
                Cells::Coded(Coded { names: Categories::Text(names), keys })
            }
        }
    }
}

/// Whether a column of numbers has had plain numbers or dates, which must not be mixed.
#[derive(Default, PartialEq)]
pub(super) enum Form {
    #[default]
    Unknown,
    Plain,
    Dates,
}

impl Form {
    #[inline(always)]
    fn value(&mut self, text: &[u8], spelling: &Spelling) -> Result<f64, &'static str> {
        match spelling.plain(text) {
            Some(value) if *self == Self::Plain => Ok(value),
            _ => self.check(spelling.read(text)),
        }
    }

    #[inline(never)]
    fn check(&mut self, cell: Cell) -> Result<f64, &'static str> {
        let (value, form) = match cell {
            Cell::Missing => return Ok(f64::NAN),
            Cell::Number(value) if *self != Self::Dates => (value, Self::Plain),
            Cell::Date(days) if *self != Self::Plain => (days, Self::Dates),
            Cell::Number(_) => return Err("is a number among dates; correct it"),
            Cell::Date(_) => return Err("is a date among numbers; correct it"),
            Cell::OddDigits => {
                return Err("has a mark that may set off decimals or thousands; give the file's decimal \
                            mark with --decimal, and use it throughout");
            }
            Cell::Decorated => {
                return Err(
                    "is not a plain number; write it with ordinary digits, a leading - and no unit, \
                            or train with this column in --categorical",
                );
            }
            Cell::OddDate => {
                return Err("looks like a date, but not as YYYY-MM-DD; give its form with --date-format \
                            (such as '%d/%m/%Y'), or train with this column in --categorical");
            }
            Cell::Word => {
                return Err("is not a number, though the column holds numbers; correct it, name it in \
                            --missing, or train with this column in --categorical");
            }
        };
        *self = form;
        Ok(value)
    }
}

/// The cells of a column of categories.
pub(super) struct Text<'a> {
    reading: &'a Reading,
    /// The key of each cell that has been seen, by its [`packed`] form if it has one.
    short: FxHashMap<Packed, u32>,
    long: FxHashMap<Box<[u8]>, u32>,
    names: Vec<String>,
    keys: Vec<u32>,
}

impl Text<'_> {
    #[inline]
    fn push(&mut self, text: &[u8], spelling: &Spelling) -> Result<(), &'static str> {
        let key = match packed(text).map_or_else(|| self.long.get(text), |packed| self.short.get(&packed)) {
            Some(&key) => key,
            None => self.add(text, spelling)?,
        };
        self.keys.push(key);
        Ok(())
    }

    #[cold]
    fn add(&mut self, bytes: &[u8], spelling: &Spelling) -> Result<u32, &'static str> {
        let name = str::from_utf8(bytes).map_err(|_| "is not UTF-8 text; save the file as UTF-8")?.trim();
        // A model that was trained from another format may know "NA" as a category.
        let known = || {
            matches!(self.reading, Reading::Categories(Some(known))
                if matches!(&**known, Categories::Text(names) if names.iter().any(|known| known == name)))
        };
        let key = if spelling.is_missing(name) && (name.is_empty() || !known()) {
            Coded::ABSENT
        } else {
            self.names.push(if name.is_ascii() { name.to_owned() } else { name.nfc().collect() });
            self.names.len() as u32 - 1
        };
        match packed(bytes) {
            Some(packed) => self.short.insert(packed, key),
            None => self.long.insert(bytes.into(), key),
        };
        Ok(key)
    }
}

/// Text of up to 24 bytes as its length and three pieces that cover it, which are compared in registers.
type Packed = (usize, u64, u64, u64);

#[inline(always)]
fn packed(text: &[u8]) -> Option<Packed> {
    #[inline(always)]
    fn pieces<const N: usize>(text: &[u8]) -> Packed {
        let piece = |at: usize| {
            let mut word = [0; 8];
            word[..N].copy_from_slice(&text[at..][..N]);
            u64::from_le_bytes(word)
        };
        (text.len(), piece(0), piece((text.len() - N) / 2), piece(text.len() - N))
    }
    match text.len() {
        0 => Some(Packed::default()),
        1..4 => Some(pieces::<1>(text)),
        4..8 => Some(pieces::<4>(text)),
        8..=24 => Some(pieces::<8>(text)),
        _ => None,
    }
}
