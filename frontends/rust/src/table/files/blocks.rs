//! Text cut into blocks of whole records, which are parsed in parallel and handed over in order.

use clboost_core::{Result, memory};
use rayon::prelude::*;

use super::csv::DELIMITERS;
use super::input::Input;
use super::lines::{End, LINE_LIMIT, Lines, Run, line_ends};
use super::quotes::Quotes;

/// Large enough to hide the cost of a task, and small enough for a core's cache.
pub(super) const BLOCK_BYTES: usize = 1 << 20;

/// The blocks that each thread gets at a time. With fewer, threads wait longer for the slowest.
const BLOCKS_PER_THREAD: usize = 6;

/// What reading takes for each column of a table, as measured with a million.
const FIELD_BYTES: usize = 640;

/// Some whole records.
pub(super) struct Block {
    pub(super) bytes: Vec<u8>,
    /// Whether the input ends with it.
    pub(super) is_last: bool,
    /// Whether its quotes are known to be [simple](super::marks::has_simple_quotes).
    pub(super) is_simple: bool,
    /// The lines that end in it.
    pub(super) lines: usize,
    first_line: usize,
}

impl Block {
    /// The number, from 1, of the first line that has content at or after `offset`.
    pub(super) fn line_at(&self, offset: usize) -> usize {
        let blank = self.bytes[offset..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
        self.first_line + line_ends(&self.bytes[..offset + blank])
    }
}

/// What one thread can find out about a run of lines, without those before it.
struct Scanned {
    bytes: Vec<u8>,
    end: End,
    lines: usize,
    /// As if the run began outside quotes, which most do.
    quotes: Quotes,
}

/// Reads an input block by block.
pub(super) struct Blocks {
    input: Input,
    lines: Lines,
    /// The separator of fields, where they may be quoted and so span lines.
    delimiter: Option<u8>,
    size: usize,
    /// The number of the next block's first line.
    line: usize,
    /// The lines of a record whose quoted field goes on in the next run.
    unfinished: Vec<u8>,
    ended: bool,
}

impl Blocks {
    pub(super) fn new(input: &Input, delimiter: Option<u8>, size: usize) -> Result<Self> {
        let (lines, unfinished) = (Lines::of(input)?, Vec::new());
        Ok(Self { input: input.clone(), lines, delimiter, size, line: 1, unfinished, ended: false })
    }

    /// Passes over the lines that the first `count` bytes belong to.
    pub(super) fn after(mut self, count: usize) -> Result<Self> {
        if let Some(before_last) = count.checked_sub(1) {
            let (run, _) = self.next_run(before_last)?;
            self.line += line_ends(&run.into_bytes(&self.input)?);
        }
        Ok(self)
    }

    /// The first block.
    pub(super) fn head(mut self) -> Result<Block> {
        self.wave(1).remove(0)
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
            let count = (8 * blocks.len()).min(BLOCKS_PER_THREAD * rayon::current_num_threads()).min(room);
            let parsed: Vec<_>;
            (wave, parsed) = rayon::join(
                || self.wave(count),
                || blocks.into_par_iter().with_max_len(1).map(|block| parse(&block?)).collect(),
            );
            (!parsed.is_empty()).then_some(parsed)
        });
        waves.flatten()
    }

    fn next_run(&mut self, size: usize) -> Result<(Run, End)> {
        self.lines.next(size).map_err(|cause| self.input.io(cause))
    }

    /// Up to `count` blocks. A failure keeps its place, so that the first fault is the one reported.
    fn wave(&mut self, count: usize) -> Vec<Result<Block>> {
        let mut runs = Vec::new();
        while runs.len() < count && !self.ended {
            let run = self.next_run(self.size);
            self.ended = !matches!(run, Ok((_, End::Line)));
            runs.push(run);
        }
        let (input, delimiter) = (&self.input, self.delimiter);
        let scan = |(run, end): (Run, End)| Ok(scan(run.into_bytes(input)?, end, delimiter));
        let scanned: Vec<_> = runs.into_par_iter().with_max_len(1).map(|run| run.and_then(scan)).collect();
        scanned.into_iter().map(|scanned| self.whole_records(scanned?)).collect()
    }

    /// The run after the record that the last one left unfinished, and without the one that it leaves so.
    fn whole_records(&mut self, mut run: Scanned) -> Result<Block> {
        if !self.unfinished.is_empty() {
            self.unfinished.append(&mut run.bytes);
            run = scan(std::mem::take(&mut self.unfinished), run.end, self.delimiter);
        }
        let Scanned { mut bytes, end, lines, quotes } = run;
        if end == End::Limit {
            return Err(self
                .input
                .fault(format_args!("line {}: a line may hold at most 64 MiB", self.line + lines)));
        }
        // Only one long line makes a run longer than was asked for.
        let beyond = bytes.get(self.size..).unwrap_or_default();
        let fields =
            beyond.iter().filter(|&&byte| Some(byte) == self.delimiter || DELIMITERS.contains(&byte)).count();
        let what = format_args!("a line of over {fields} fields");
        memory::require(fields * FIELD_BYTES, what, "save a table that is so wide as LibSVM")?;
        quotes.unpad(&mut bytes);
        let mut block = Block {
            bytes,
            is_last: end == End::Input,
            is_simple: quotes.are_simple,
            lines,
            first_line: self.line,
        };
        if let Some(open) = &quotes.open {
            if open.is_stray || block.is_last || block.bytes.len() - open.record >= LINE_LIMIT {
                return Err(self.input.fault(format_args!(
                    "line {}: a quote opens a field and none closes it; close it or remove it",
                    block.line_at(open.offset)
                )));
            }
            self.unfinished = block.bytes.split_off(open.record);
            block.lines = line_ends(&block.bytes);
        }
        self.line += block.lines;
        Ok(block)
    }
}

fn scan(bytes: Vec<u8>, end: End, delimiter: Option<u8>) -> Scanned {
    let quotes = delimiter.map(|delimiter| Quotes::of(&bytes, delimiter)).unwrap_or_default();
    Scanned { lines: line_ends(&bytes), bytes, end, quotes }
}
