//! The bins of categorical columns, and the refusal of values that are no codes.

use super::tally::{NOT_A_CODE, Tally, codes_for};
use crate::data::{Categories, Dataset, MAX_BINS, Schema, key_of};
use crate::{Error, Result};

/// The number of bins of a categorical column: one for each name, or else up to the greatest code that
/// counts.
pub(super) fn category_bins(
    schema: &Schema,
    column: usize,
    categories: &Categories,
    tally: &Tally,
) -> Result<usize> {
    let used = codes_for(tally.highest) as usize;
    let bins = categories.count().unwrap_or(used);
    if bins > MAX_BINS {
        let found = match categories.count() {
            Some(count) => format!("{count} categories"),
            None => format!("the category code {}", crate::data::value_of(tally.highest)),
        };
        return Err(Error::Limit(format!(
            "{} has {found}, and a column may have at most {MAX_BINS} categories, numbered from 0; leave \
             out a column of identifiers, or join rare categories",
            schema.describe(column)
        )));
    }
    if used > bins {
        return Err(Error::Data(format!(
            "{} has the category code {}, but only {bins} categories, numbered from 0",
            schema.describe(column),
            crate::data::value_of(tally.highest)
        )));
    }
    Ok(bins)
}

/// Fails, naming the first such row, if the tallies show a categorical value that is no code.
pub(in crate::data) fn check_codes(data: &Dataset<'_>, tallies: &[Tally]) -> Result<()> {
    let Some(column) = tallies.iter().position(|tally| tally.codes == u64::from(NOT_A_CODE)) else {
        return Ok(());
    };
    let refuse = |found: String| {
        Err(Error::Data(format!(
            "{} is categorical, but {found}; a category code is a whole number from 0 up, and NaN is missing",
            data.schema().describe(column)
        )))
    };
    data.visit_batches(|first_row, matrix| {
        for row in 0..matrix.rows() {
            let mut value = f32::NAN;
            matrix.visit_row(row, |at, cell| value = if at == column { cell as f32 } else { value });
            if codes_for(key_of(value, f32::NAN)) == NOT_A_CODE {
                return refuse(format!("row {} has the value {value}", first_row + row));
            }
        }
        Ok(())
    })?;
    refuse("another worker has a negative or fractional value in it".into())
}
