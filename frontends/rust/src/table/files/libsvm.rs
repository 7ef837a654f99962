//! LibSVM text: `label [qid:query] index:value …`, with comments after `#`.

use std::collections::HashSet;
use std::sync::Arc;

use clboost_core::Result;
use clboost_core::data::{Categories, Column, MAX_COLUMNS, Schema};
use clboost_core::table::{Cells, Chunk, Chunks, Coded, Reading, Request, Roles, Source, SparseRows};

use super::blocks::{BLOCK_BYTES, Block, Blocks};
use super::input::Input;

/// The header, in the order of [`Rows::cells`].
const COLUMNS: [&str; 2] = ["label", "qid"];

/// A LibSVM file. An entry's index is its column, whether the file counts from 0 or from 1, as in XGBoost.
pub(super) struct LibSvm {
    input: Input,
    header: Schema,
    /// Whether every row has a query id, or else none.
    has_queries: bool,
}

impl LibSvm {
    /// The file as LibSVM, if one of its first lines has a label and then an entry.
    pub(super) fn recognise(input: &Input, head: &Block) -> Option<Self> {
        let is_entry = |token: &[u8]| {
            pair(token)
                .is_some_and(|(index, value)| index == b"qid" || whole(index).and(number(value)).is_some())
        };
        let is_row = |line: &[u8]| {
            let mut tokens = tokens(line);
            let start = tokens.next().and_then(|first| number(pair(first).map_or(first, |(label, _)| label)));
            start.is_some() && tokens.next().is_some_and(is_entry)
        };
        let lines = lines(&head.bytes).map(|(_, line)| line).filter(|line| tokens(line).next().is_some());
        // Rows with no entries tell nothing, and two lines are allowed for a title.
        let row =
            lines.filter(|line| number(line.trim_ascii()).is_none()).take(3).find(|line| is_row(line))?;
        let has_queries = tokens(row).nth(1)?.starts_with(b"qid:");
        let columns = COLUMNS.map(|name| Column { name: Some(name.into()), ..Column::default() });
        Some(Self { input: input.clone(), header: Schema::new(columns.into()).ok()?, has_queries })
    }

    fn parse(&self, block: &Block, requests: &[Request]) -> Result<Chunk> {
        let mut rows = Rows::default();
        for (offset, line) in lines(&block.bytes) {
            rows.push(line, self.has_queries).map_err(|problem| {
                self.input.fault(format_args!("line {}: {problem}", block.line_at(offset)))
            })?;
        }
        let columns = requests.iter().map(|request| rows.cells(request)).collect();
        Ok(Chunk { rows: rows.entries.lengths.len(), columns, sparse: Some(rows.entries) })
    }
}

impl Source for LibSvm {
    fn header(&self) -> &Schema {
        &self.header
    }

    fn sparse_roles(&self) -> Option<Roles> {
        let [label, query] = COLUMNS.map(String::from);
        Some(Roles { group: self.has_queries.then_some(query), ..Roles::label(label) })
    }

    fn holds_text(&self, columns: &[usize]) -> Result<Vec<Option<bool>>> {
        Ok(vec![Some(false); columns.len()])
    }

    fn chunks(self: Arc<Self>, requests: Arc<[Request]>) -> Result<Chunks> {
        let blocks = Blocks::new(&self.input, None, BLOCK_BYTES)?;
        Ok(Box::new(blocks.parse(move |block| self.parse(block, &requests))))
    }
}

/// The rows of a block.
#[derive(Default)]
struct Rows {
    labels: Vec<f64>,
    queries: Vec<String>,
    entries: SparseRows,
}

impl Rows {
    /// Adds a line's row, if it has one, or says what is wrong with it.
    fn push(&mut self, line: &[u8], has_queries: bool) -> Result<(), String> {
        let expected =
            |token: &[u8], what: &str| format!("{:?} is not {what}", String::from_utf8_lossy(token));
        let mut tokens = tokens(line).peekable();
        let Some(first) = tokens.next() else { return Ok(()) };
        let label = number(first)
            .ok_or_else(|| expected(first, "a label; a row must start with a label, one number"));
        self.labels.push(label?);
        let query = tokens.next_if(|token| token.starts_with(b"qid:"));
        if query.is_some() != has_queries {
            return Err("all or none of the rows must have a qid".into());
        }
        self.queries.extend(query.map(|query| String::from_utf8_lossy(&query[4..]).into_owned()));

        let SparseRows { lengths, indices, values } = &mut self.entries;
        let start = indices.len();
        for token in tokens {
            let entry = pair(token).and_then(|(index, value)| whole(index).zip(number(value)));
            let (index, value) = entry.ok_or_else(|| expected(token, "index:value, such as 3:0.5"))?;
            if index >= MAX_COLUMNS as u64 {
                return Err(format!("the index {index} is too large; indices must be below {MAX_COLUMNS}"));
            }
            indices.push(index as u32);
            values.push(value);
        }
        lengths.push(indices.len() - start);
        if !indices[start..].is_sorted_by(|a, b| a < b) {
            let mut seen = HashSet::new();
            if let Some(index) = indices[start..].iter().find(|&index| !seen.insert(index)) {
                return Err(format!("the index {index} comes twice; keep one of its entries"));
            }
        }
        Ok(())
    }

    fn cells(&self, request: &Request) -> Cells {
        let names = match (request.column, &request.reading) {
            (0, Reading::Numbers(_)) => return Cells::Numbers(Box::new(self.labels.clone())),
            (0, _) => self.labels.iter().map(f64::to_string).collect(),
            _ => self.queries.clone(),
        };
        let runs = || names.chunk_by(PartialEq::eq);
        let keys = runs().zip(0..).flat_map(|(run, key)| std::iter::repeat_n(key, run.len())).collect();
        Cells::Coded(Coded { names: Categories::Text(runs().map(|run| run[0].clone()).collect()), keys })
    }
}

/// Each line with its offset.
fn lines(bytes: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut next = 0;
    memchr::memchr2_iter(b'\n', b'\r', bytes).chain([bytes.len()]).map(move |end| {
        let start = std::mem::replace(&mut next, end + 1);
        (start, &bytes[start..end])
    })
}

fn tokens(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let content = &line[..memchr::memchr(b'#', line).unwrap_or(line.len())];
    content.split(u8::is_ascii_whitespace).filter(|token| !token.is_empty())
}

fn pair(token: &[u8]) -> Option<(&[u8], &[u8])> {
    token.iter().position(|&byte| byte == b':').map(|colon| (&token[..colon], &token[colon + 1..]))
}

fn number(text: &[u8]) -> Option<f64> {
    fast_float2::parse(text).ok()
}

fn whole(text: &[u8]) -> Option<u64> {
    str::from_utf8(text).ok()?.parse().ok()
}
