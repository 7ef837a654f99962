//! Lines of the form `key=value value …`.

use std::fmt::{Display, Write};
use std::str::FromStr;

use crate::format::{Parsed, excerpt};

/// A type that the values of a line can be read as.
pub(super) trait Word: Sized {
    /// The value at the start of some text, and its length.
    fn parse(text: &[u8]) -> Option<(Self, usize)>;
}

impl Word for f64 {
    #[inline(always)]
    fn parse(text: &[u8]) -> Option<(Self, usize)> {
        fast_float2::parse_partial(text).ok()
    }
}

macro_rules! integer_words {
    ($($type:ty),*) => {$(
        impl Word for $type {
            #[inline(always)]
            fn parse(text: &[u8]) -> Option<(Self, usize)> {
                let (integer, length) = <i64 as crate::format::document::Number>::from_json(text)?;
                Some((integer.try_into().ok()?, length))
            }
        }
    )*};
}
integer_words!(i32, u32);

/// The header, or a tree.
pub(super) struct Block<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Block<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut start = 0;
        let lines = memchr::memchr_iter(b'\n', text.as_bytes())
            .chain([text.len()])
            .map(|end| text[std::mem::replace(&mut start, end + 1)..end].trim_ascii_end());
        Self(
            lines
                .filter(|line| !line.is_empty())
                .map(|line| line.split_once('=').unwrap_or((line, "")))
                .collect(),
        )
    }

    pub fn find(&self, key: &str) -> Option<&'a str> {
        self.0.iter().find(|line| line.0 == key).map(|line| line.1)
    }

    pub fn get(&self, key: &str) -> Parsed<&'a str> {
        self.find(key).ok_or_else(|| format!("`{key}` is missing"))
    }

    pub fn number<T: FromStr>(&self, key: &str) -> Parsed<T> {
        let text = self.get(key)?;
        text.trim().parse().map_err(|_| format!("`{key}` cannot be {}", excerpt(text.as_bytes())))
    }

    pub fn number_or<T: FromStr>(&self, key: &str, default: T) -> Parsed<T> {
        self.find(key).map_or(Ok(default), |_| self.number(key))
    }

    /// A line that must have this many values.
    pub fn array<T: Word>(&self, key: &str, length: usize) -> Parsed<Vec<T>> {
        let mut rest = self.find(key).unwrap_or_default().as_bytes().trim_ascii_start();
        let mut values = Vec::with_capacity(length.min(rest.len()));
        while !rest.is_empty() {
            let word = T::parse(rest).filter(|&(_, end)| rest.get(end).is_none_or(|&next| next == b' '));
            let (value, end) = word.ok_or_else(|| format!("`{key}` cannot hold {}", excerpt(rest)))?;
            values.push(value);
            rest = rest[end..].trim_ascii_start();
        }
        if values.len() != length {
            self.get(key)?;
            return Err(format!("`{key}` has {} entries, where {length} are needed", values.len()));
        }
        Ok(values)
    }

    /// A line that must have this many values, or zeros if it is absent or empty.
    pub fn array_or_zeros<T: Word + Clone + Default>(&self, key: &str, length: usize) -> Parsed<Vec<T>> {
        match self.find(key) {
            None | Some("") => Ok(vec![T::default(); length]),
            Some(_) => self.array(key, length),
        }
    }
}

/// Appends a line.
pub(super) fn line(out: &mut String, key: &str, values: impl IntoIterator<Item = impl Display>) {
    let _ = write!(out, "{key}=");
    for (at, value) in values.into_iter().enumerate() {
        let _ = write!(out, "{}{value}", if at == 0 { "" } else { " " });
    }
    out.push('\n');
}

/// Appends a line of floats, each in the fewest digits that read back exactly.
pub(super) fn float_line(out: &mut String, key: &str, values: impl IntoIterator<Item = f64>) {
    line(out, key, values.into_iter().map(|value| std::fmt::from_fn(move |out| write!(out, "{value:?}"))));
}
