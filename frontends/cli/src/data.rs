//! The flags that say how a table is read.

use std::path::Path;

use clboost::table::{self, Decimal, Header, ReadOptions, Roles, Table};
use clboost::{Dataset, Error, Result};

use crate::output::warn;

/// What the columns are for.
#[derive(clap::Args)]
#[command(next_help_heading = "Columns (by name, or with --no-header by position from 0)")]
pub struct Columns {
    /// The column to predict; repeat it for several targets. LibSVM rows carry their own
    #[arg(long, value_name = "COL")]
    label: Vec<String>,
    /// The weight of each row
    #[arg(long, value_name = "COL")]
    weight: Option<String>,
    /// The query of each row, for ranking
    #[arg(long, value_name = "COL")]
    group: Option<String>,
    /// The margin that each row starts from; repeat it for several outputs
    #[arg(long, value_name = "COL")]
    base_margin: Vec<String>,
    /// The least and the greatest survival time, in place of a label
    #[arg(long, num_args = 2, value_names = ["LOWER", "UPPER"], action = clap::ArgAction::Set)]
    bounds: Vec<String>,
    /// Columns to leave out, separated by commas
    #[arg(long, value_name = "COLS")]
    ignore: Vec<String>,
    /// Columns whose values name categories even where they are numbers, separated by commas
    #[arg(long, value_name = "COLS")]
    categorical: Vec<String>,
}

impl Columns {
    /// The roles in this table. A list is split at its commas unless it is itself the name of a column.
    pub fn roles(&self, table: &Table) -> Roles {
        let split = |lists: &[String]| {
            let names = |list: &String| match table.header().find(list) {
                Some(_) => vec![list.clone()],
                None => list.split(',').map(String::from).collect(),
            };
            lists.iter().flat_map(names).collect()
        };
        Roles {
            labels: split(&self.label),
            weight: self.weight.clone(),
            group: self.group.clone(),
            base_margin: split(&self.base_margin),
            bounds: self.bounds.clone().try_into().ok(),
            ignore: split(&self.ignore),
            categorical: split(&self.categorical),
        }
    }
}

/// How a delimited file is written.
#[derive(clap::Args)]
#[command(next_help_heading = "CSV and TSV (each is worked out from the file unless given)")]
pub struct Dialect {
    /// The separator of fields: one character, or `tab`
    #[arg(long, value_name = "CHAR", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// The decimal mark: `.` or `,`
    #[arg(long, value_name = "MARK", value_parser = decimal)]
    decimal: Option<Decimal>,
    /// The form of dates that do not begin with the year, such as '%d/%m/%Y'
    #[arg(long, value_name = "FORMAT")]
    date_format: Option<String>,
    /// A value that means "missing", besides the usual ones; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    missing: Vec<String>,
    /// The line, from 1, that names the columns
    #[arg(long, value_name = "N", conflicts_with = "no_header")]
    header_line: Option<usize>,
    /// No line names the columns
    #[arg(long)]
    no_header: bool,
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("it must be `tab` or one ASCII character other than a quote or a line end"),
    }
}

fn decimal(text: &str) -> Result<Decimal, &'static str> {
    match text {
        "." => Ok(Decimal::Point),
        "," => Ok(Decimal::Comma),
        _ => Err("it must be `.` or `,`"),
    }
}

impl Dialect {
    /// Opens a table, lets `read` use it, and shows what was noticed about it.
    pub fn read<T>(&self, path: &Path, threads: usize, read: impl FnOnce(&Table) -> Result<T>) -> Result<T> {
        let unplaced = if self.no_header { Header::Absent } else { Header::Find };
        let options = ReadOptions {
            delimiter: self.delimiter,
            header: self.header_line.map_or(unplaced, Header::Line),
            decimal: self.decimal,
            date_format: self.date_format.clone(),
            missing: self.missing.clone(),
        };
        let table = table::open(path, &options)?.with_memory(table::memory_for_rows()).with_threads(threads);
        let result = read(&table);
        warn(table.notes().take());
        result
    }
}

/// Refuses rows that nothing can be learned from or measured on.
pub fn check_labelled(data: &Dataset<'_>, path: &Path) -> Result<()> {
    let problem = match data.targets() {
        targets if targets.rows == 0 => "the table has no rows",
        targets if targets.labels.is_none() && targets.lower_bounds.is_none() => {
            "name the column to predict with --label"
        }
        _ => return Ok(()),
    };
    Err(Error::Data(format!("{}: {problem}", path.display())))
}
