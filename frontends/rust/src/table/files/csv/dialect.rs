//! The shape of a delimited file, worked out from its first lines.

use std::collections::BTreeMap;

use clboost_core::Result;
use clboost_core::table::Notes;
use csv::ByteRecord;

use super::super::blocks::Block;
use super::super::input::Input;
use super::super::quotes::Quotes;
use super::super::{Decimal, Header, ReadOptions};
use super::cell::{Cell, Spelling, grouped_number};
use super::records::reader;

/// In order of preference: a comma may be a decimal mark, while a tab is seldom anything else.
pub(in crate::table::files) const DELIMITERS: [u8; 4] = *b"\t;,|";

/// The records that are looked at.
const SAMPLE_RECORDS: usize = 2000;

/// How a file is laid out.
pub(super) struct Dialect {
    pub(super) delimiter: u8,
    /// The header's cells, or `None` for a file with no header.
    pub(super) names: Option<Vec<String>>,
    /// The fields of a row, up to the last that has a name.
    pub(super) width: usize,
    /// Where the rows begin.
    pub(super) data_start: usize,
    pub(super) spelling: Spelling,
}

/// A record that is not blank.
struct Row {
    cells: ByteRecord,
    start: usize,
    end: usize,
}

impl Row {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

impl Dialect {
    /// The dialect of a file that begins with `head`.
    pub(super) fn of(input: &Input, head: &Block, options: &ReadOptions, notes: &Notes) -> Result<Self> {
        let delimiter = options.delimiter.unwrap_or_else(|| likeliest_delimiter(&head.bytes));
        let rows = sample(&head.bytes, delimiter);
        let first = match options.header {
            Header::Find => below_titles(&rows),
            Header::Absent => 0,
            Header::Line(line) => rows.partition_point(|row| head.line_at(row.start) < line),
        };
        let top = rows.get(first).ok_or_else(|| input.fault("there is no header, and there are no rows"))?;
        let line = head.line_at(top.start);
        let body = &rows[first + usize::from(options.header != Header::Absent)..];
        let spelling = Spelling {
            decimal: match options.decimal {
                None => decimal_mark(body, delimiter).map_err(|problem| input.fault(problem))?,
                given => given,
            },
            date_format: options.date_format.clone(),
            missing: options.missing.clone(),
        };
        if options.decimal.is_none() && spelling.decimal == Some(Decimal::Comma) && delimiter == b',' {
            notes.add(format!("{input}: took the commas within quoted numbers for decimal marks"));
        }
        if options.header == Header::Absent {
            return Ok(Self { delimiter, names: None, width: top.cells.len(), data_start: 0, spelling });
        }
        if options.header == Header::Find && is_data(top, body.first(), &spelling) {
            return Err(input.fault(format_args!(
                "line {line} holds values where the names of the columns should be; pass --no-header if \
                 there are none, or the number of their line with --header-line"
            )));
        }
        if options.header == Header::Find && first > 0 {
            notes.add(format!("{input}: took line {line} for the header, and left out the lines above it"));
        }
        let names: Vec<String> =
            (top.cells.iter().map(|cell| Some(str::from_utf8(cell).ok()?.trim().to_owned())))
                .collect::<Option<_>>()
                .filter(|names: &Vec<String>| !names.iter().any(|name| name.contains('\0')))
                .ok_or_else(|| {
                    input.fault(format_args!("line {line} is not UTF-8 text; save the table as CSV in UTF-8"))
                })?;
        let width = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        for column in (0..width).filter(|&column| names[column].is_empty()) {
            if body.iter().any(|row| row.cells.get(column).is_some_and(|cell| !cell.is_empty())) {
                notes.add(format!("{input}: left out field {} of each row, which has no name", column + 1));
            }
        }
        Ok(Self { delimiter, names: Some(names), width, data_start: top.end, spelling })
    }
}

fn sample(head: &[u8], delimiter: u8) -> Vec<Row> {
    let mut head = head.to_vec();
    Quotes::of(&head, delimiter).unpad(&mut head);
    let mut reader = reader(&head, delimiter);
    let (mut rows, mut cells, mut start) = (Vec::new(), ByteRecord::new(), 0);
    while rows.len() < SAMPLE_RECORDS && reader.read_byte_record(&mut cells).unwrap_or(false) {
        let end = reader.position().byte() as usize;
        let row = Row { cells: cells.iter().map(<[u8]>::trim_ascii).collect(), start, end };
        rows.extend((row.filled() > 0).then_some(row));
        start = end;
    }
    rows
}

/// The commonest number of fields, and how many rows have it.
fn usual_width(rows: &[Row]) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    rows.iter().for_each(|row| *counts.entry(row.cells.len()).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).unwrap_or((0, 0))
}

/// The one that splits the most rows into the same number of fields.
fn likeliest_delimiter(head: &[u8]) -> u8 {
    let regular = |delimiter: u8| {
        let mut rows = sample(head, delimiter);
        let all = rows.len();
        rows.retain(|row| row.cells.len() > 1);
        // In a table of one column, a few values may hold any mark.
        let count = usual_width(&rows).1;
        if 2 * rows.len() >= all || count > 1 && delimiter != b'|' { count } else { 0 }
    };
    let present = DELIMITERS.into_iter().rev().filter(|delimiter| head.contains(delimiter));
    let best = present.map(|delimiter| (delimiter, regular(delimiter))).max_by_key(|&(_, rows)| rows);
    best.filter(|&(_, rows)| rows > 0).map_or(b',', |(delimiter, _)| delimiter)
}

/// The first row that is wide enough to be the header, and not a title or a note above it.
fn below_titles(rows: &[Row]) -> usize {
    let width = usual_width(rows).0;
    let has_values =
        |column| rows.iter().any(|row| row.cells.get(column).is_some_and(|cell| !cell.is_empty()));
    let used = (0..width).filter(|&column| has_values(column)).count();
    let is_header = |row: &Row| {
        let (filled, after_index) = (row.filled(), row.cells[0].is_empty());
        (2 * filled > used || after_index && filled + 1 == used) && (row.cells.len() >= used || filled > 2)
    };
    rows.iter().position(is_header).unwrap_or(0)
}

/// Whether the row taken for the header is more like the row below it. Columns may be named by their
/// numbers, or by a few years.
fn is_data(top: &Row, below: Option<&Row>, spelling: &Spelling) -> bool {
    let is_value = |cell: &[u8]| matches!(spelling.read(cell), Cell::Number(_) | Cell::Date(_));
    let numbers: Vec<_> = top.cells.iter().filter(|cell| is_value(cell)).collect();
    let whole: Option<Vec<u32>> =
        numbers.iter().map(|cell| str::from_utf8(cell).ok()?.parse().ok()).collect();
    let counted =
        whole.is_some_and(|whole| whole.len() > 1 && whole.is_sorted_by(|a, b| a.checked_add(1) == Some(*b)));
    let names_numbers = below.is_some_and(|below| {
        top.cells
            .iter()
            .zip(&below.cells)
            .any(|(name, cell)| spelling.read(name) == Cell::Word && is_value(cell))
    });
    !(numbers.is_empty() || counted || names_numbers)
}

/// The mark that some number shows to be the decimal one, because it cannot be read with the other.
fn decimal_mark(rows: &[Row], delimiter: u8) -> Result<Option<Decimal>, String> {
    let (mut comma, mut doubtful) = (false, None);
    for cell in rows.iter().flat_map(|row| &row.cells) {
        match (grouped_number(cell, Decimal::Point), grouped_number(cell, Decimal::Comma)) {
            (Some(_), None) => return Ok(Some(Decimal::Point)),
            (None, Some(_)) => comma |= cell.contains(&b','),
            (Some(_), Some(_)) if cell.contains(&b'.') => doubtful = doubtful.or(Some(cell)),
            _ => {}
        }
    }
    match doubtful {
        // Semicolons go with decimal commas, and commas with decimal points, so here the signs disagree.
        Some(cell) if delimiter == if comma { b',' } else { b';' } => Err(format!(
            "the point in {} may set off decimals or thousands; give the file's decimal mark with --decimal",
            cell.escape_ascii()
        )),
        _ => Ok(comma.then_some(Decimal::Comma)),
    }
}
