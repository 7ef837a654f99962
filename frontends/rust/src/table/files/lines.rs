//! Text cut into runs of whole lines.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use clboost_core::Result;
use memchr::{memchr_iter, memchr2};

use super::input::{Cursor, Input};

/// The longest line, and the longest record.
pub(super) const LINE_LIMIT: usize = 64 << 20;

/// The number of lines that end in this text.
pub(super) fn line_ends(bytes: &[u8]) -> usize {
    match memchr_iter(b'\n', bytes).count() {
        0 => memchr_iter(b'\r', bytes).count(),
        count => count,
    }
}

/// What ends a run.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    Line,
    Input,
    /// Its last line has passed the limit.
    Limit,
}

/// Some lines.
pub(super) enum Run {
    Read(Vec<u8>),
    /// Where they are stored, for any thread to read.
    Stored(Range<u64>),
}

impl Run {
    pub(super) fn into_bytes(self, input: &Input) -> Result<Vec<u8>> {
        match self {
            Self::Read(bytes) => Ok(bytes),
            Self::Stored(range) => {
                let mut bytes = vec![0; (range.end - range.start) as usize];
                input.raw()?.at(range.start).read_exact(&mut bytes).map_err(|cause| input.io(cause))?;
                Ok(bytes)
            }
        }
    }
}

/// What is left of an input.
pub(super) enum Lines {
    /// Text that must be unpacked or decoded, and so is read in order.
    Decoded(Box<dyn BufRead + Send>),
    /// The rest of a file from this position. One thread that read it all would hold up the many that parse.
    Stored(Cursor, u64),
}

impl Lines {
    pub(super) fn of(input: &Input) -> Result<Self> {
        Ok(match input.is_verbatim()? {
            true => Self::Stored(input.raw()?, 0),
            false => Self::Decoded(Box::new(BufReader::new(input.text()?))),
        })
    }

    /// The next `size` bytes, and what follows up to the end of a line.
    pub(super) fn next(&mut self, size: usize) -> io::Result<(Run, End)> {
        let mut bytes = Vec::new();
        match self {
            Self::Decoded(text) => {
                bytes.reserve_exact(size + size / 64);
                text.take(size as u64).read_to_end(&mut bytes)?;
                finish_line(text, &mut bytes).map(|end| (Run::Read(bytes), end))
            }
            Self::Stored(file, position) => {
                let (start, middle) = (*position, file.len.min(*position + size as u64));
                let end =
                    finish_line(&mut BufReader::new(file.at(middle).take(file.len - middle)), &mut bytes)?;
                *position = middle + bytes.len() as u64;
                Ok((Run::Stored(start..*position), end))
            }
        }
    }
}

/// Moves the rest of a line to `bytes`, with its `\n`, `\r` or `\r\n`.
fn finish_line(text: &mut impl BufRead, bytes: &mut Vec<u8>) -> io::Result<End> {
    let limit = bytes.len() + LINE_LIMIT;
    while bytes.len() <= limit {
        let buffer = text.fill_buf()?;
        let end = memchr2(b'\n', b'\r', buffer);
        let count = end.map_or(buffer.len(), |end| end + 1);
        bytes.extend_from_slice(&buffer[..count]);
        text.consume(count);
        if end.is_some() && bytes.ends_with(b"\r") && text.fill_buf()?.starts_with(b"\n") {
            bytes.push(b'\n');
            text.consume(1);
        }
        if text.fill_buf()?.is_empty() {
            return Ok(End::Input);
        }
        if end.is_some() {
            return Ok(End::Line);
        }
    }
    Ok(End::Limit)
}
