//! Arrays of big-endian numbers of one type, as UBJSON stores them.

use std::borrow::Cow;

use super::Number;

/// A type that an array can be packed from.
pub(in crate::format) trait Element {
    /// UBJSON's letter for it.
    const MARKER: u8;
    fn big_endian(self) -> impl IntoIterator<Item = u8>;
}

macro_rules! elements {
    ($($type:ty = $marker:literal),*) => {$(
        impl Element for $type {
            const MARKER: u8 = $marker;
            fn big_endian(self) -> impl IntoIterator<Item = u8> {
                self.to_be_bytes()
            }
        }
    )*};
}
elements!(i8 = b'i', u8 = b'U', i16 = b'I', i32 = b'l', i64 = b'L', f32 = b'd');

/// Numbers of the type that `marker` names.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::format) struct Packed<'a> {
    pub marker: u8,
    pub bytes: Cow<'a, [u8]>,
}

impl Packed<'_> {
    pub fn of<T: Element>(numbers: impl IntoIterator<Item = T>) -> Self {
        Self { marker: T::MARKER, bytes: numbers.into_iter().flat_map(T::big_endian).collect() }
    }

    /// The bytes of one number, if the marker is a number's.
    pub fn size_of(marker: u8) -> Option<usize> {
        match marker {
            b'i' | b'U' => Some(1),
            b'I' => Some(2),
            b'l' | b'd' => Some(4),
            b'L' | b'D' => Some(8),
            _ => None,
        }
    }

    pub fn count(&self) -> usize {
        Self::size_of(self.marker).map_or(0, |size| self.bytes.len() / size)
    }

    /// The numbers, if they can be read as this type.
    pub fn numbers<T: Number>(&self) -> Option<Vec<T>> {
        match self.marker {
            b'i' => self.each(|bytes| T::from_integer(i8::from_be_bytes(bytes).into())),
            b'U' => self.each(|[byte]| T::from_integer(byte.into())),
            b'I' => self.each(|bytes| T::from_integer(i16::from_be_bytes(bytes).into())),
            b'l' => self.each(|bytes| T::from_integer(i32::from_be_bytes(bytes).into())),
            b'L' => self.each(|bytes| T::from_integer(i64::from_be_bytes(bytes))),
            b'd' => self.each(|bytes| T::from_float(f32::from_be_bytes(bytes))),
            b'D' => self.each(|bytes| T::from_float(f64::from_be_bytes(bytes) as f32)),
            _ => None,
        }
    }

    fn each<T: Default, const N: usize>(&self, decode: impl Fn([u8; N]) -> Option<T>) -> Option<Vec<T>> {
        let chunks = self.bytes.as_chunks().0;
        // The types alone decide whether decoding works, so both loops compile to vector code or to nothing.
        let sound = chunks.iter().all(|&chunk| decode(chunk).is_some());
        sound.then(|| chunks.iter().map(|&chunk| decode(chunk).unwrap_or_default()).collect())
    }
}
