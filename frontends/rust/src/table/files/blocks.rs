//! Text cut into blocks of whole records, which are parsed in parallel and handed over in order.

use std::fmt::Display;
use std::io::Read;

use clboost_core::{Error, Result};
use memchr::{memchr, memchr_iter, memchr2, memrchr2};
use rayon::prelude::*;

use super::input::Input;

/// Large enough to hide the cost of a task, and small enough for a core's cache.
pub(super) const BLOCK_BYTES: usize = 1 << 20;

/// The longest record.
const RECORD_LIMIT: usize = 64 << 20;

/// Some whole records.
pub(super) struct Block {
    pub(super) bytes: Vec<u8>,
    /// Whether the input ends with it.
    pub(super) is_last: bool,
    first_line: usize,
}

impl Block {
    /// The number, from 1, of the first line that has content at or after `offset`.
    pub(super) fn line_at(&self, offset: usize) -> usize {
        let blank = self.bytes[offset..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
        self.first_line + line_ends(&self.bytes[..offset + blank])
    }
}

fn line_ends(bytes: &[u8]) -> usize {
    match memchr_iter(b'\n', bytes).count() {
        0 => memchr_iter(b'\r', bytes).count(),
        count => count,
    }
}

/// Reads an input block by block.
pub(super) struct Blocks {
    input: Input,
    text: Box<dyn Read + Send>,
    /// The separator of fields, where they may be quoted and so span lines.
    delimiter: Option<u8>,
    size: usize,
    /// The start of the record that the last block left unfinished.
    rest: Vec<u8>,
    line: usize,
}

impl Blocks {
    pub(super) fn new(input: &Input, delimiter: Option<u8>, size: usize) -> Result<Self> {
        Ok(Self {
            input: input.clone(),
            text: Box::new(input.text()?),
            delimiter,
            size,
            rest: Vec::new(),
            line: 1,
        })
    }

    /// Passes over the first `count` bytes.
    pub(super) fn after(mut self, count: usize) -> Result<Self> {
        let mut skipped = Vec::new();
        self.fill(&mut skipped, count)?;
        // A final `\r` is counted with its `\n`, which the next block starts with.
        if skipped.last() == Some(&b'\r') && self.fill(&mut skipped, 1)? == 1 && skipped[count] != b'\n' {
            self.rest.extend(skipped.pop());
        }
        self.line += line_ends(&skipped);
        Ok(self)
    }

    fn fill(&mut self, bytes: &mut Vec<u8>, count: usize) -> Result<usize> {
        bytes.reserve_exact(count);
        self.text.by_ref().take(count as u64).read_to_end(bytes).map_err(|cause| self.input.io(cause))
    }

    /// The next block, or `None` at the end.
    pub(super) fn next(&mut self) -> Result<Option<Block>> {
        let mut block =
            Block { bytes: std::mem::take(&mut self.rest), is_last: false, first_line: self.line };
        loop {
            let wanted = self.size.max(block.bytes.len());
            let at_end = self.fill(&mut block.bytes, wanted)? < wanted;
            let cut = match self.delimiter {
                Some(delimiter) => follow_quotes(&mut block.bytes, delimiter),
                None => Cut { end: after_last_line(&block.bytes).unwrap_or(0), quote: None },
            };
            let too_long = cut.end == 0 && block.bytes.len() >= RECORD_LIMIT;
            match cut.quote {
                Some(quote) if quote.stray || at_end || too_long => {
                    let problem = "a quote opens a field and none closes it; close it or remove it";
                    return Err(self.fault(&block, quote.offset, problem));
                }
                _ if too_long => return Err(self.fault(&block, 0, "a line may hold at most 64 MiB")),
                _ if at_end => {
                    return Ok((!block.bytes.is_empty()).then_some(Block { is_last: true, ..block }));
                }
                _ if cut.end == 0 => {}
                _ => {
                    self.rest = block.bytes.split_off(cut.end);
                    self.line += line_ends(&block.bytes);
                    return Ok(Some(block));
                }
            }
        }
    }

    fn fault(&self, block: &Block, offset: usize, problem: impl Display) -> Error {
        self.input.fault(format_args!("line {}: {problem}", block.line_at(offset)))
    }

    /// Parses the blocks, several at once and while more are read, and yields the results in order.
    pub(super) fn parse<T: Send>(
        mut self,
        parse: impl Fn(&Block) -> Result<T> + Send + Sync,
    ) -> impl Iterator<Item = Result<T>> + Send {
        let mut wave = self.wave(1);
        let waves = std::iter::from_fn(move || {
            let blocks = std::mem::take(&mut wave);
            let count = (4 * blocks.len()).min(3 * rayon::current_num_threads());
            let parsed: Vec<_>;
            (wave, parsed) = rayon::join(
                || self.wave(count),
                || blocks.into_par_iter().with_max_len(1).map(|block| parse(&block?)).collect(),
            );
            (!parsed.is_empty()).then_some(parsed)
        });
        waves.flatten()
    }

    /// Up to `count` blocks. A failure keeps its place, so that the first fault is the one reported.
    fn wave(&mut self, count: usize) -> Vec<Result<Block>> {
        let mut wave = Vec::new();
        while wave.len() < count && !matches!(wave.last(), Some(Err(_))) {
            let Some(block) = self.next().transpose() else { break };
            wave.push(block);
        }
        wave
    }
}

/// Where the whole records of some text end.
pub(super) struct Cut {
    end: usize,
    quote: Option<OpenQuote>,
}

/// A quoted field that has no proper end.
struct OpenQuote {
    offset: usize,
    /// Whether it ran over lines into the middle of another field, so that more text cannot mend it.
    stray: bool,
}

fn after_last_line(bytes: &[u8]) -> Option<usize> {
    memrchr2(b'\n', b'\r', bytes).map(|at| at + 1)
}

/// Finds the last line end outside quotes. On the way, an opening quote is moved in front of the spaces
/// that people type after a separator, since the CSV reader would take it for text.
pub(super) fn follow_quotes(bytes: &mut [u8], delimiter: u8) -> Cut {
    let ends_field = |byte: u8| byte == delimiter || matches!(byte, b'\n' | b'\r');
    // Line ends are sought only when needed, in the stretches between quoted fields, last first.
    let mut unquoted = Vec::new();
    let (mut stretch, mut at, mut quote) = (0, 0, None);
    while let Some(offset) = memchr(b'"', &bytes[at..]).map(|found| at + found) {
        at = offset + 1;
        let start =
            offset - bytes[..offset].iter().rev().take_while(|&&b| b == b' ' && b != delimiter).count();
        if start > 0 && !ends_field(bytes[start - 1]) {
            continue;
        }
        bytes.swap(start, offset);
        unquoted.push(stretch..start);
        let close = after_closing_quote(bytes, at);
        let stray = close.is_some_and(|close| {
            bytes[close..].iter().find(|&&b| b != b' ' || b == delimiter).is_some_and(|&b| !ends_field(b))
                && memchr2(b'\n', b'\r', &bytes[at..close]).is_some()
        });
        match close {
            Some(close) if !stray => (stretch, at) = (close, close),
            _ => {
                quote = Some(OpenQuote { offset, stray });
                stretch = bytes.len();
                break;
            }
        }
    }
    unquoted.push(stretch..bytes.len());
    let end = unquoted.into_iter().rev().find_map(|part| Some(part.start + after_last_line(&bytes[part])?));
    Cut { end: end.unwrap_or(0), quote }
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
