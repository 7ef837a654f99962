//! CSV, TSV and the like, as programs write them and as people save them.

mod cell;
mod column;
mod dialect;
mod records;

use std::fmt::Display;
use std::sync::Arc;

use clboost_core::data::{Column, Schema};
use clboost_core::table::{Chunk, Chunks, Notes, Request, Source};
use clboost_core::{Error, Result};
use parking_lot::RwLock;

use super::ReadOptions;
use super::blocks::{BLOCK_BYTES, Block, Blocks};
use super::input::Input;
use column::{Builder, Tally};
pub(super) use dialect::DELIMITERS;
use dialect::Dialect;
use records::Record;

/// What a spreadsheet's last row is called when it adds up the others.
const TOTALS: [&str; 4] = ["total", "totals", "grand total", "sum"];

/// A delimited file.
pub(super) struct Csv {
    input: Input,
    dialect: Dialect,
    header: Schema,
    /// For each column of the header, its position in a row.
    fields: Vec<usize>,
    notes: Notes,
}

impl Csv {
    pub(super) fn open(input: &Input, head: &Block, options: &ReadOptions, notes: &Notes) -> Result<Self> {
        let dialect = Dialect::of(input, head, options, notes)?;
        let name = |field: usize| dialect.names.as_ref().map(|names| names[field].clone());
        let fields: Vec<_> = (0..dialect.width).filter(|&field| name(field).as_deref() != Some("")).collect();
        let columns = fields.iter().map(|&field| Column { name: name(field), ..Column::default() });
        let header = Schema::new(columns.collect()).map_err(|error| input.fault(error))?;
        Ok(Self { input: input.clone(), dialect, header, fields, notes: notes.clone() })
    }

    /// A block has a few hundred rows at least, since each column of it has some cost of its own.
    fn blocks(&self) -> Result<Blocks> {
        let size = (self.dialect.width << 10).clamp(BLOCK_BYTES, 16 * BLOCK_BYTES);
        Blocks::new(&self.input, Some(self.dialect.delimiter), size)?.after(self.dialect.data_start)
    }

    /// Visits each row of a block.
    fn visit(&self, block: &Block, mut visit: impl FnMut(Record<'_>) -> Result<()>) -> Result<()> {
        let width = self.dialect.width;
        let blank = |cell: &[u8]| cell.trim_ascii().is_empty();
        records::visit(block, self.dialect.delimiter, |row| {
            // A table of one column writes a missing value as `""`.
            if row.iter().all(blank) && (width > 1 || row.iter().any(|cell| !cell.is_empty())) {
                if row.len() > 1 {
                    self.notes.add(format!("{}: left out the rows whose cells are all empty", self.input));
                }
                return Ok(());
            }
            if row.len() < width || row.len() > width && !row.iter().skip(width).all(blank) {
                return Err(self.input.fault(format_args!(
                    "line {} has {} where the table has {width} columns, and begins with {:?}; correct or \
                     remove it, and put quotes around any text that holds {:?}",
                    block.line_at(row.offset),
                    if row.len() == 1 { "1 field".into() } else { format!("{} fields", row.len()) },
                    excerpt(&row[0]),
                    char::from(self.dialect.delimiter)
                )));
            }
            visit(row)
        })
    }

    fn parse(&self, block: &Block, requests: &[Request]) -> Result<Chunk> {
        let spelling = &self.dialect.spelling;
        let room = block.lines.min(block.bytes.len() / self.dialect.width);
        let mut builders: Vec<_> = requests
            .iter()
            .map(|one| (self.fields[one.column], Builder::new(&one.reading, room + 1)))
            .collect();
        let (mut rows, mut last) = (0, 0);
        self.visit(block, |row| {
            for (at, (field, builder)) in builders.iter_mut().enumerate() {
                let cell = row[*field].trim_ascii();
                builder.push(cell, spelling).map_err(|problem| {
                    self.fault(
                        format_args!("line {}", block.line_at(row.offset)),
                        &requests[at],
                        cell,
                        problem,
                    )
                })?;
            }
            (rows, last) = (rows + 1, row.offset);
            Ok(())
        })?;
        for ((_, builder), request) in builders.iter().zip(requests) {
            if let Some(number) = builder.late_number(spelling) {
                let problem = "is one of many numbers in a column that began with words; name the words in \
                               --missing, or list the column in --categorical";
                let place = format_args!("after line {}", block.line_at(0));
                return Err(self.fault(place, request, number.as_bytes(), problem));
            }
        }
        if block.is_last && rows > 1 {
            self.refuse_totals(block, last)?;
        }
        Ok(Chunk {
            rows,
            columns: builders.into_iter().map(|(_, cells)| cells.finish()).collect(),
            sparse: None,
        })
    }

    /// A last row that begins with "Total", as no other does, adds up the table and is no part of it.
    fn refuse_totals(&self, block: &Block, last: usize) -> Result<()> {
        let mut totals = Vec::new();
        self.visit(block, |row| {
            let first = row.iter().map(<[u8]>::trim_ascii).find(|cell| !cell.is_empty()).unwrap_or_default();
            let word = first.strip_suffix(b":").unwrap_or(first);
            totals.extend(
                TOTALS.iter().any(|total| word.eq_ignore_ascii_case(total.as_bytes())).then_some(row.offset),
            );
            Ok(())
        })?;
        if totals != [last] {
            return Ok(());
        }
        Err(self.input.fault(format_args!("line {} is a row of totals; remove it", block.line_at(last))))
    }

    fn fault(&self, place: impl Display, request: &Request, cell: &[u8], problem: &str) -> Error {
        let column = self.header.describe(request.column);
        self.input.fault(format_args!("{place}, {column}: {:?} {problem}", excerpt(cell)))
    }
}

fn excerpt(cell: &[u8]) -> String {
    String::from_utf8_lossy(cell).chars().take(60).collect()
}

impl Source for Csv {
    fn header(&self) -> &Schema {
        &self.header
    }

    /// Each column is judged by the first block in which it has values.
    fn holds_text(&self, columns: &[usize]) -> Result<Vec<Option<bool>>> {
        let answers = RwLock::new(vec![None; columns.len()]);
        let judge = |block: &Block| {
            let open = answers.read().iter().map(Option::is_none).collect::<Vec<_>>();
            let open = (0..columns.len()).filter(|&at| open[at]);
            let mut tallies: Vec<_> = open.map(|at| (at, Tally::default())).collect();
            self.visit(block, |row| {
                for (at, tally) in &mut tallies {
                    tally.add(row[self.fields[columns[*at]]].trim_ascii(), &self.dialect.spelling);
                }
                Ok(())
            })?;
            Ok(tallies.into_iter().map(|(at, tally)| (at, tally.holds_text())).collect::<Vec<_>>())
        };
        for judged in self.blocks()?.parse(judge) {
            let mut answers = answers.write();
            judged?.into_iter().for_each(|(at, text)| answers[at] = answers[at].or(text));
            if answers.iter().all(Option::is_some) {
                break;
            }
        }
        Ok(answers.into_inner())
    }

    fn chunks(self: Arc<Self>, requests: Arc<[Request]>) -> Result<Chunks> {
        Ok(Box::new(self.blocks()?.parse(move |block| self.parse(block, &requests))))
    }
}
