//! The separators, line ends and quotes of delimited text, found 64 bytes at a time.

use wide::u8x16;

/// A bit for each of 64 bytes, the first lowest.
pub(super) struct Marks {
    /// The position of the first byte.
    pub(super) offset: usize,
    /// Separators and line ends that are outside quotes.
    pub(super) field_ends: u64,
    /// The line ends among those.
    pub(super) line_ends: u64,
    quotes: u64,
    /// From each odd quote up to the next, which is left out.
    quoted: u64,
}

/// The marks of text that begins outside quotes, in which each quote opens or closes a field. A line end is
/// taken to follow it.
pub(super) fn marks(bytes: &[u8], delimiter: u8) -> impl Iterator<Item = Marks> {
    let (whole, rest) = bytes.as_chunks::<64>();
    let mut last = [b'\n'; 64];
    last[..rest.len()].copy_from_slice(rest);
    let mut carried = 0;
    (0..=whole.len()).map(move |at| {
        let vectors: [u8x16; 4] = bytemuck::cast(*whole.get(at).unwrap_or(&last));
        let bits = |test: &dyn Fn(u8x16) -> u8x16| {
            vectors.iter().rev().fold(0, |bits, &vector| bits << 16 | u64::from(test(vector).to_bitmask()))
        };
        let equal = |vector: u8x16, byte: u8| vector.simd_eq(u8x16::splat(byte));
        let quotes = bits(&|vector| equal(vector, b'"'));
        let quoted =
            [1, 2, 4, 8, 16, 32].iter().fold(quotes, |parity, shift| parity ^ parity << shift) ^ carried;
        carried = (quoted as i64 >> 63) as u64;
        let kept = !quoted & if at < whole.len() { u64::MAX } else { u64::MAX >> (63 - rest.len()) };
        let line_ends = bits(&|vector| equal(vector, b'\n') | equal(vector, b'\r')) & kept;
        let field_ends = bits(&|vector| equal(vector, delimiter)) & kept | line_ends;
        Marks { offset: 64 * at, field_ends, line_ends, quotes, quoted }
    })
}

/// Whether every quote is the first or the last byte of a field that has one at both ends. Programs write
/// such text, unless a value holds a quote.
pub(super) fn has_simple_quotes(bytes: &[u8], delimiter: u8) -> bool {
    let (mut after_end, mut after_closing, mut is_open) = (1, 0, false);
    let is_simple = |Marks { field_ends, quotes, quoted, .. }| {
        let (opening, closing) = (quotes & quoted, quotes & !quoted);
        let odd = opening & !(field_ends << 1 | after_end) | (closing << 1 | after_closing) & !field_ends;
        (after_end, after_closing, is_open) = (field_ends >> 63, closing >> 63, quoted >> 63 == 1);
        odd == 0
    };
    marks(bytes, delimiter).all(is_simple) && !is_open
}
