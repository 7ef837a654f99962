//! Text cut into blocks of whole records, which are parsed in parallel and handed over in order.

use std::io::Read;

use clboost_core::Result;
use memchr::{memchr_iter, memrchr2};
use rayon::prelude::*;

use super::input::Input;
use super::quotes::Quotes;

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

/// The offset after the last line end.
pub(super) fn after_last_line(bytes: &[u8]) -> Option<usize> {
    memrchr2(b'\n', b'\r', bytes).map(|at| at + 1)
}

/// Reads an input block by block.
pub(super) struct Blocks {
    input: Input,
    text: Box<dyn Read + Send>,
    /// The separator of fields, where they may be quoted and so span lines.
    delimiter: Option<u8>,
    size: usize,
    /// The start of the line that the last block left unfinished, and its number.
    rest: Vec<u8>,
    line: usize,
    /// The lines of a record whose quoted field goes on in the next block.
    unfinished: Option<Block>,
    ended: bool,
}

impl Blocks {
    pub(super) fn new(input: &Input, delimiter: Option<u8>, size: usize) -> Result<Self> {
        let text = Box::new(input.text()?);
        Ok(Self {
            input: input.clone(),
            text,
            delimiter,
            size,
            rest: Vec::new(),
            line: 1,
            unfinished: None,
            ended: false,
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

    /// The next whole lines, without regard to quotes. The last block may be empty.
    pub(super) fn lines(&mut self) -> Result<Block> {
        let (mut bytes, first_line) = (std::mem::take(&mut self.rest), self.line);
        loop {
            let wanted = self.size.max(bytes.len());
            if self.fill(&mut bytes, wanted)? < wanted {
                return Ok(Block { bytes, is_last: true, first_line });
            }
            if let Some(end) = after_last_line(&bytes) {
                self.rest = bytes.split_off(end);
                self.line += line_ends(&bytes);
                return Ok(Block { bytes, is_last: false, first_line });
            }
            if bytes.len() >= RECORD_LIMIT {
                return Err(self
                    .input
                    .fault(format_args!("line {first_line}: a line may hold at most 64 MiB")));
            }
        }
    }

    /// Parses the blocks, several at once and while more are read, and yields the results in order.
    pub(super) fn parse<T: Send>(
        mut self,
        parse: impl Fn(&Block) -> Result<T> + Send + Sync,
    ) -> impl Iterator<Item = Result<T>> + Send {
        let room = (super::memory_for_rows() / 4 / self.size).max(1);
        let mut wave = self.wave(1);
        let waves = std::iter::from_fn(move || {
            let blocks = std::mem::take(&mut wave);
            let count = (4 * blocks.len()).min(3 * rayon::current_num_threads()).min(room);
            let parsed: Vec<_>;
            (wave, parsed) = rayon::join(
                || self.wave(count),
                || blocks.into_par_iter().with_max_len(1).map(|block| parse(&block?)).collect(),
            );
            (!parsed.is_empty()).then_some(parsed)
        });
        waves.flatten()
    }

    /// Up to `count` blocks of whole records. A failure keeps its place, so that the first fault is the
    /// one reported.
    fn wave(&mut self, count: usize) -> Vec<Result<Block>> {
        let mut wave = Vec::new();
        while wave.len() < count && !self.ended {
            let block = self.lines();
            self.ended = block.as_ref().map_or(true, |block| block.is_last);
            wave.push(block);
        }
        let Some(delimiter) = self.delimiter else { return wave };
        // Most blocks begin outside quotes. All are scanned at once as if they did, and the others again.
        let scan = |block: Result<Block>| block.map(|block| (Quotes::of(&block.bytes, delimiter), block));
        let scanned: Vec<_> = wave.into_par_iter().with_max_len(1).map(scan).collect();
        let mut mend = |(mut quotes, mut block): (Quotes, Block)| {
            if let Some(mut start) = self.unfinished.take() {
                start.bytes.append(&mut block.bytes);
                block = Block { is_last: block.is_last, ..start };
                quotes = Quotes::of(&block.bytes, delimiter);
            }
            self.whole_records(block, &quotes)
        };
        scanned.into_iter().map(|scanned| scanned.and_then(&mut mend)).collect()
    }

    /// The block without the record that it leaves unfinished.
    fn whole_records(&mut self, mut block: Block, quotes: &Quotes) -> Result<Block> {
        quotes.unpad(&mut block.bytes);
        let Some(open) = &quotes.open else { return Ok(block) };
        if open.is_stray || block.is_last || block.bytes.len() - open.record >= RECORD_LIMIT {
            return Err(self.input.fault(format_args!(
                "line {}: a quote opens a field and none closes it; close it or remove it",
                block.line_at(open.offset)
            )));
        }
        let bytes = block.bytes.split_off(open.record);
        self.unfinished =
            Some(Block { bytes, is_last: false, first_line: block.first_line + line_ends(&block.bytes) });
        Ok(block)
    }
}
