//! Labels, weights, queries and the like, and what makes them sound.

use std::borrow::Cow;
use std::ops::Range;

use super::Shared;
use crate::{Error, Result};

/// What is known of the rows besides their features. Values for several targets are row-major.
#[derive(Clone, Debug, Default)]
pub struct Targets<'a> {
    /// The number of rows.
    pub rows: usize,
    /// `rows × targets` labels.
    pub labels: Option<Shared<'a, f32>>,
    /// One weight for each row; for each query where `groups` is given.
    pub weights: Option<Shared<'a, f32>>,
    /// `rows × outputs` margins to start from, in place of the model's base score.
    pub base_margin: Option<Shared<'a, f32>>,
    /// Query `q` has the rows `groups[q]..groups[q + 1]`.
    pub groups: Option<Shared<'a, usize>>,
    /// The least survival time of each row.
    pub lower_bounds: Option<Shared<'a, f32>>,
    /// The greatest survival time of each row.
    pub upper_bounds: Option<Shared<'a, f32>>,
}

impl<'a> Targets<'a> {
    /// The number of labels that each row has.
    pub fn labels_per_row(&self) -> usize {
        self.labels.as_ref().map_or(0, |labels| labels.len().checked_div(self.rows).unwrap_or(1))
    }

    /// The rows of each query.
    pub fn queries(&self) -> impl Iterator<Item = Range<usize>> {
        self.groups.iter().flat_map(|groups| groups.windows(2)).map(|ends| ends[0]..ends[1])
    }

    /// The first row of the query that has `row`; with no queries, or past the last, `row` itself.
    pub fn query_start(&self, row: usize) -> usize {
        self.groups.as_ref().map_or(row, |groups| groups[groups.partition_point(|&start| start <= row) - 1])
    }

    /// Each row's weight, which in a ranking is its query's.
    pub fn row_weights(&self) -> Option<Cow<'_, [f32]>> {
        let weights = self.weights.as_deref()?;
        if self.groups.is_none() {
            return Some(weights.into());
        }
        let spread = |(rows, &weight): (Range<usize>, _)| std::iter::repeat_n(weight, rows.len());
        Some(self.queries().zip(weights).flat_map(spread).collect())
    }

    /// Takes weights for the rows or for the queries.
    pub(super) fn set_weights(&mut self, weights: Shared<'a, f32>) -> Result<()> {
        let queries = self.groups.as_ref().map(|groups| groups.len() - 1);
        let by_query = Some(weights.len()) == queries;
        if !by_query && weights.len() != self.rows {
            return Err(Error::Data(format!(
                "there are {} weights for {} rows; give one for each row, or give the queries first and \
                 then one for each query",
                weights.len(),
                self.rows
            )));
        }
        check_weights(&weights, if by_query { "query" } else { "row" })?;
        self.weights = Some(if queries.is_none() || by_query { weights } else { self.by_query(&weights)? });
        Ok(())
    }

    /// Takes the offsets of the queries. Every row keeps its weight.
    pub(super) fn set_groups(&mut self, groups: Vec<usize>) -> Result<()> {
        let weights = self.row_weights().map(Cow::into_owned);
        self.groups = Some(groups.into());
        self.weights = weights.map(|weights| self.by_query(&weights)).transpose()?;
        Ok(())
    }

    fn by_query(&self, row_weights: &[f32]) -> Result<Shared<'a, f32>> {
        let common = |rows: Range<usize>| {
            let (first, weight) = (rows.start, row_weights[rows.start]);
            match rows.into_iter().find(|&row| row_weights[row] != weight) {
                None => Ok(weight),
                Some(row) => Err(Error::Data(format!(
                    "row {row} has the weight {}, and row {first} of the same query {weight}; give one \
                     weight for each query",
                    row_weights[row]
                ))),
            }
        };
        Ok(self.queries().map(common).collect::<Result<Vec<_>>>()?.into())
    }

    /// The targets of these rows. Neighbours from one query make a query.
    pub(super) fn select(&self, rows: &[usize]) -> Result<Targets<'static>> {
        let pick = |values: Option<&[f32]>| {
            let width = values?.len() / self.rows.max(1);
            let cells = rows.iter().flat_map(|&row| row * width..(row + 1) * width);
            values.map(|values| cells.map(|cell| values[cell]).collect::<Vec<_>>().into())
        };
        let mut selected = Targets {
            rows: rows.len(),
            labels: pick(self.labels.as_deref()),
            weights: pick(self.row_weights().as_deref()),
            base_margin: pick(self.base_margin.as_deref()),
            groups: None,
            lower_bounds: pick(self.lower_bounds.as_deref()),
            upper_bounds: pick(self.upper_bounds.as_deref()),
        };
        if let Some(groups) = &self.groups {
            let query = |&row: &usize| groups.partition_point(|&start| start <= row);
            selected.set_groups(offsets_of(rows.chunk_by(|a, b| query(a) == query(b)).map(<[_]>::len)))?;
        }
        Ok(selected)
    }
}

/// Where each of some consecutive runs starts, and then where the last ends.
pub fn offsets_of(lengths: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let mut end = 0usize;
    let ends = lengths.into_iter().map(|length| {
        end = end.saturating_add(length);
        end
    });
    std::iter::once(0).chain(ends).collect()
}

/// The position of the first unsound value. Sound values are passed a block at a time, which vectorises.
fn first_unsound(values: &[f32], sound: impl Fn(f32) -> bool) -> Option<usize> {
    const BLOCK: usize = 1024;
    let block = values.chunks(BLOCK).position(|block| !block.iter().fold(true, |all, &v| all & sound(v)))?;
    (block * BLOCK..values.len()).find(|&at| !sound(values[at]))
}

/// Checks that each of `rows` rows has the same number of finite `what`s.
pub(super) fn check_finite_rows(values: &[f32], rows: usize, what: &str) -> Result<()> {
    if !values.len().is_multiple_of(rows) || values.len() < rows {
        return Err(Error::Data(format!(
            "there are {} {what}s for {rows} rows; give each row one, or the same number",
            values.len()
        )));
    }
    first_unsound(values, f32::is_finite).map_or(Ok(()), |at| {
        Err(Error::Data(format!(
            "row {} has the {what} {}; a {what} must be a finite single-precision number",
            at / (values.len() / rows),
            values[at]
        )))
    })
}

/// Checks the weight of each `owner`, such as a row.
pub(super) fn check_weights(weights: &[f32], owner: &str) -> Result<()> {
    first_unsound(weights, |weight| (0.0..=f32::MAX).contains(&weight)).map_or(Ok(()), |at| {
        Err(Error::Data(format!(
            "{owner} {at} has the weight {}; a weight must be finite and not negative",
            weights[at]
        )))
    })
}

/// Checks that each of `rows` rows has an interval of survival times.
pub(super) fn check_bounds(lower: &[f32], upper: &[f32], rows: usize) -> Result<()> {
    if lower.len() != rows || upper.len() != rows {
        return Err(Error::Data(format!(
            "there are {} lower and {} upper bounds for {rows} rows; give each row one of each",
            lower.len(),
            upper.len()
        )));
    }
    let sound = |row: usize| lower[row] <= upper[row] && lower[row] < f32::INFINITY;
    (0..rows).find(|&row| !sound(row)).map_or(Ok(()), |row| {
        Err(Error::Data(format!(
            "row {row} has the bounds {} and {}; the lower must be a number that is at most the upper",
            lower[row], upper[row]
        )))
    })
}
