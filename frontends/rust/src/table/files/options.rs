//! What can be said about a delimited file, where it is not plain from the file itself.

/// How to read CSV and TSV. The command line has a flag for each field.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The separator of fields; by default whichever of tab, `;`, `,` and `|` fits best.
    pub delimiter: Option<u8>,
    /// Where the names of the columns are.
    pub header: Header,
    /// The decimal mark; by default the one that the numbers show.
    pub decimal: Option<Decimal>,
    /// The form of dates that do not begin with the year, such as `%d/%m/%Y`.
    pub date_format: Option<String>,
    /// Cells that mean "missing", besides the usual ones.
    pub missing: Vec<String>,
}

/// Where the names of the columns are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Header {
    /// In the first line that is as wide as the table.
    #[default]
    Find,
    /// In this line, counted from 1.
    Line(usize),
    /// Nowhere: columns go by position.
    Absent,
}

/// The mark between the whole part of a number and its decimals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}
