//! Data sets from tables: Arrow record batches, and CSV, TSV, Parquet and LibSVM files.
//!
//! | A column of | becomes |
//! |---|---|
//! | numbers | numbers |
//! | booleans | 0 and 1 |
//! | dates and timestamps | days since 30 December 1899 in UTC, as in a spreadsheet |
//! | times of day and durations | days |
//! | text, or an Arrow dictionary | categories, coded in the order of their names |
//!
//! When rows are read for a model, its columns are found by name and read as the kind that it expects.

mod arrow;
pub use arrow::{from_arrow, from_arrow_for, from_arrow_with, of_batches};

#[cfg(feature = "tables")]
mod files;
#[cfg(feature = "tables")]
pub use files::{Decimal, Header, ReadOptions, memory_for_rows, open};

pub use clboost_core::table::{Labelled, Notes, Precision, Roles, Table, Task};
