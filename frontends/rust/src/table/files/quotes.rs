//! Where the quoted fields of delimited text lie, by the rules of the CSV reader.

use memchr::{memchr, memchr2, memrchr2};

use super::marks::has_simple_quotes;

/// What must be known of the quotes in some lines before the CSV reader gets them.
#[derive(Default)]
pub(super) struct Quotes {
    /// Whether they are [simple](has_simple_quotes), which leaves nothing else to know.
    pub(super) are_simple: bool,
    /// Each opening quote that has spaces between it and its separator, after the first of those spaces.
    padded: Vec<[usize; 2]>,
    /// The first quoted field that has no proper end.
    pub(super) open: Option<OpenQuote>,
}

/// A quoted field that has no proper end.
pub(super) struct OpenQuote {
    pub(super) offset: usize,
    /// Where its record starts.
    pub(super) record: usize,
    /// Whether it ran over lines into the middle of another field, so that more text cannot mend it.
    pub(super) is_stray: bool,
}

impl Quotes {
    /// The quotes of text that begins with a record.
    pub(super) fn of(bytes: &[u8], delimiter: u8) -> Self {
        if has_simple_quotes(bytes, delimiter) {
            return Self { are_simple: true, ..Self::default() };
        }
        let ends_field = |byte: u8| byte == delimiter || matches!(byte, b'\n' | b'\r');
        let is_padding = |byte: &&u8| **byte == b' ' && delimiter != b' ';
        let (mut padded, mut at) = (Vec::new(), 0);
        // The stretches between quoted fields. Line ends are sought in them only if a field stays open.
        let (mut unquoted, mut stretch) = (Vec::new(), 0);
        while let Some(offset) = memchr(b'"', &bytes[at..]).map(|found| at + found) {
            at = offset + 1;
            let start = offset - bytes[..offset].iter().rev().take_while(is_padding).count();
            if start > 0 && !ends_field(bytes[start - 1]) {
                continue;
            }
            padded.extend((start < offset).then_some([start, offset]));
            unquoted.push(stretch..start);
            let close = after_closing_quote(bytes, at);
            let is_stray = close.is_some_and(|close| {
                bytes[close..].iter().find(|byte| !is_padding(byte)).is_some_and(|&next| !ends_field(next))
                    && memchr2(b'\n', b'\r', &bytes[at..close]).is_some()
            });
            let Some(close) = close.filter(|_| !is_stray) else {
                let record = unquoted
                    .into_iter()
                    .rev()
                    .find_map(|part| Some(part.start + memrchr2(b'\n', b'\r', &bytes[part])? + 1));
                return Self {
                    are_simple: false,
                    padded,
                    open: Some(OpenQuote { offset, record: record.unwrap_or(0), is_stray }),
                };
            };
            (stretch, at) = (close, close);
        }
        Self { are_simple: false, padded, open: None }
    }

    /// Moves each opening quote in front of the spaces that people type after a separator, since the CSV
    /// reader would take it for text.
    pub(super) fn unpad(&self, bytes: &mut [u8]) {
        self.padded.iter().for_each(|&[space, quote]| bytes.swap(space, quote));
    }
}

fn after_closing_quote(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr(b'"', &bytes[at..])? + 1;
        if bytes.get(at) != Some(&b'"') {
            return Some(at);
        }
        at += 1;
    }
}
