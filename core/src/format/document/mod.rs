//! The nested values that JSON and UBJSON both encode.
//!
//! Arrays of numbers, which are nearly all of a model, stay as they lie in the file until they are asked
//! for. So parsing only finds the structure, and the numbers are decoded once, tree by tree, in parallel.

use std::borrow::Cow;
use std::str::FromStr;

use super::{Parsed, excerpt};
use crate::memory;

pub(super) mod json;

mod packed;
pub(super) use packed::{Element, Packed};

pub(super) mod ubjson;

/// How deeply values may nest. XGBoost's need 8 levels.
const MAX_NESTING: usize = 32;

/// A part of a document.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value<'a> {
    Null,
    /// Also a truth value, as 0 or 1.
    Integer(i64),
    Float(f32),
    Text(Cow<'a, str>),
    List(Vec<Value<'a>>),
    Object(Vec<(Cow<'a, str>, Value<'a>)>),
    /// A binary array of numbers.
    Packed(Packed<'a>),
    /// What stands between the brackets of a JSON array of numbers. Only parsing makes one.
    Unparsed(&'a [u8]),
}

/// A type that the numbers of an array can be read as.
pub(super) trait Number: Copy + Default {
    fn from_integer(integer: i64) -> Option<Self>;
    fn from_float(float: f32) -> Option<Self>;
    /// The number at the start of some JSON, and its length.
    fn from_json(text: &[u8]) -> Option<(Self, usize)>;
}

impl Number for f32 {
    fn from_integer(integer: i64) -> Option<Self> {
        Some(integer as f32)
    }

    fn from_float(float: f32) -> Option<Self> {
        Some(float)
    }

    fn from_json(text: &[u8]) -> Option<(Self, usize)> {
        fast_float2::parse_partial(text).ok()
    }
}

impl Number for i64 {
    fn from_integer(integer: i64) -> Option<Self> {
        Some(integer)
    }

    fn from_float(_: f32) -> Option<Self> {
        None
    }

    #[inline(always)]
    fn from_json(text: &[u8]) -> Option<(Self, usize)> {
        match atoi::FromRadix10SignedChecked::from_radix_10_signed_checked(text) {
            (Some(integer), length @ 1..) if text[length - 1].is_ascii_digit() => Some((integer, length)),
            _ if text.starts_with(b"true") => Some((1, 4)),
            _ if text.starts_with(b"false") => Some((0, 5)),
            _ => None,
        }
    }
}

impl<'a> Value<'a> {
    pub fn object(fields: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::Object(fields.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    /// Anything as text, which is how XGBoost stores its settings.
    pub fn text(text: impl ToString) -> Self {
        Self::Text(text.to_string().into())
    }

    pub fn packed<T: Element>(numbers: impl IntoIterator<Item = T>) -> Self {
        Self::Packed(Packed::of(numbers))
    }

    /// A list of integers. XGBoost reads some arrays only in this form.
    pub fn integers(integers: impl IntoIterator<Item = usize>) -> Self {
        Self::List(integers.into_iter().map(|integer| Self::Integer(integer as i64)).collect())
    }

    /// The keys and values of an object.
    pub fn fields(&self) -> &[(Cow<'a, str>, Self)] {
        if let Self::Object(fields) = self { fields } else { &[] }
    }

    pub fn find(&self, key: &str) -> Option<&Self> {
        self.fields().iter().find(|field| field.0 == key).map(|field| &field.1)
    }

    pub fn get(&self, key: &str) -> Parsed<&Self> {
        self.find(key).ok_or_else(|| format!("`{key}` is missing"))
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn get_text(&self, key: &str) -> Parsed<&str> {
        self.get(key)?.as_text().ok_or_else(|| format!("`{key}` is not a string"))
    }

    /// A setting, which is stored as text.
    pub fn setting<T: FromStr>(&self, key: &str) -> Parsed<T> {
        let text = self.get_text(key)?;
        text.parse().map_err(|_| format!("`{key}` cannot be {}", excerpt(text.as_bytes())))
    }

    /// A setting that older files lack.
    pub fn setting_or<T: FromStr>(&self, key: &str, default: T) -> Parsed<T> {
        self.find(key).map_or(Ok(default), |_| self.setting(key))
    }

    /// The items of a list; none if the key is absent.
    pub fn list(&self, key: &str) -> Parsed<&[Self]> {
        match self.find(key) {
            None => Ok(&[]),
            Some(Self::List(items)) => Ok(items),
            Some(_) => Err(format!("`{key}` is not a list of the right kind")),
        }
    }

    /// The numbers of an array; none if the key is absent.
    pub fn numbers<T: Number>(&self, key: &str) -> Parsed<Vec<T>> {
        let number = |item: &Self| match *item {
            Self::Integer(integer) => T::from_integer(integer),
            Self::Float(float) => T::from_float(float),
            _ => None,
        };
        let numbers = match self.find(key) {
            None => Some(Vec::new()),
            Some(Self::Unparsed(text)) => json::numbers(text),
            Some(Self::Packed(packed)) => packed.numbers(),
            Some(Self::List(items)) => items.iter().map(number).collect(),
            Some(_) => None,
        };
        numbers.ok_or_else(|| format!("`{key}` is not an array of numbers of the right kind"))
    }

    /// An array that must have this length.
    pub fn array<T: Number>(&self, key: &str, length: usize) -> Parsed<Vec<T>> {
        let numbers = self.numbers(key)?;
        if numbers.len() != length {
            self.get(key)?;
            return Err(format!("`{key}` has {} entries, where {length} are needed", numbers.len()));
        }
        Ok(numbers)
    }

    /// An array that must have this length, or zeros if the key is absent.
    pub fn array_or_zeros<T: Number>(&self, key: &str, length: usize) -> Parsed<Vec<T>> {
        self.find(key).map_or_else(|| Ok(vec![T::default(); length]), |_| self.array(key, length))
    }
}

/// The bytes that a parser has yet to read.
struct Cursor<'a> {
    rest: &'a [u8],
    total: usize,
    /// The values that have been read.
    values: usize,
}

impl<'a> Cursor<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, total: bytes.len(), values: 0 }
    }

    fn expected(&self, wanted: &str) -> String {
        let at = self.total - self.rest.len();
        match self.rest {
            [] => self.cut_short(),
            found => {
                format!("the model is damaged at byte {at}: expected {wanted}, found {}", excerpt(found))
            }
        }
    }

    fn cut_short(&self) -> String {
        format!("the model is cut short: it ends after {} bytes, in the middle of a value", self.total)
    }

    fn take(&mut self, length: usize) -> Parsed<&'a [u8]> {
        self.rest.split_off(..length).ok_or_else(|| self.cut_short())
    }

    /// Steps over the next byte if it is this one.
    fn skip(&mut self, byte: u8) -> bool {
        self.rest.strip_prefix(&[byte]).inspect(|rest| self.rest = rest).is_some()
    }

    fn utf8(&self, bytes: &'a [u8]) -> Parsed<&'a str> {
        str::from_utf8(bytes).map_err(|_| format!("the string {} is not UTF-8", excerpt(bytes)))
    }

    /// Refuses one more value if it lies too deep, or if memory will not hold as many again.
    fn admit(&mut self, depth: usize) -> Parsed<()> {
        self.values += 1;
        if self.values.is_power_of_two() {
            // A list that grows is held twice for a moment.
            let (bytes, what) = (
                3 * self.values * size_of::<(Cow<str>, Value)>(),
                format_args!("over {} values", self.values),
            );
            memory::require(bytes, what, "the model is too large for this machine, or damaged")
                .map_err(|error| error.to_string())?;
        }
        if depth > MAX_NESTING {
            return Err(self.expected(&format!("values nested at most {MAX_NESTING} deep")));
        }
        Ok(())
    }

    fn finish<T>(mut self, value: T) -> Parsed<T> {
        self.rest = self.rest.trim_ascii_start();
        if self.rest.is_empty() { Ok(value) } else { Err(self.expected("nothing more")) }
    }
}
