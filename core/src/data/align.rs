//! Matching the columns and categories of some rows to those of a schema.

use std::collections::{HashMap, HashSet};

use super::{Categories, Codebook, ColumnKind, Matrix, Schema, canonical};
use crate::{Error, Result};

/// New values for the codes of a categorical column.
#[derive(Debug)]
pub(super) struct Recoding {
    known: Vec<f64>,
    /// What anything else but a missing value becomes.
    unknown: f64,
}

impl Recoding {
    pub(super) fn apply(&self, code: f64) -> f64 {
        match self.known.get(code as usize) {
            Some(&value) if code as usize as f64 == code => value,
            _ if code.is_nan() => code,
            _ => self.unknown,
        }
    }
}

/// Where a column of the result comes from.
#[derive(Debug)]
pub(super) struct Origin {
    pub column: usize,
    pub recoding: Option<Recoding>,
}

/// How rows of one schema become rows of another.
#[derive(Debug)]
pub(super) struct Alignment {
    /// One for each column of the result, except for those by which sparse rows are widened.
    origins: Vec<Origin>,
    /// The number of columns before and after.
    columns: [usize; 2],
}

impl Alignment {
    pub(super) fn between(given: &Schema, wanted: &Schema, sparse: bool) -> Result<Self> {
        let columns = [given.columns().len(), wanted.columns().len()];
        let widened = sparse && columns[0] < columns[1] && given.names().and(wanted.names()).is_none();
        let sources = if widened { (0..columns[0]).collect() } else { wanted.positions_in(given)? };
        let origin = |(column, wanted): (usize, &super::Column)| {
            let recoding = match (&given.column(column).kind, &wanted.kind) {
                (ColumnKind::Categorical(from), ColumnKind::Categorical(to)) => recode(from, to),
                (ColumnKind::Categorical(Categories::Integers(values)), ColumnKind::Numeric) => {
                    Some(Recoding { known: values.iter().map(|&v| v as f64).collect(), unknown: f64::NAN })
                }
                (ColumnKind::Categorical(Categories::Text(names)), ColumnKind::Numeric) => {
                    if let Some(name) = names.first() {
                        return Err(Error::Data(format!(
                            "{} holds categories such as {name:?}, but numbers are expected",
                            given.describe(column)
                        )));
                    }
                    None
                }
                _ => None,
            };
            Ok(Origin { column, recoding })
        };
        let origins = sources.into_iter().zip(wanted.columns()).map(origin).collect::<Result<_>>()?;
        Ok(Self { origins, columns })
    }

    fn keeps_values(&self) -> bool {
        let stays = |(column, origin): (usize, &Origin)| origin.column == column && origin.recoding.is_none();
        self.origins.len() == self.columns[0] && self.origins.iter().enumerate().all(stays)
    }

    pub(super) fn changes_nothing(&self) -> bool {
        self.columns[0] == self.columns[1] && self.keeps_values()
    }

    pub(super) fn apply<'a>(&self, matrix: &Matrix<'a>) -> Matrix<'a> {
        let kept = if self.keeps_values() { matrix.clone() } else { matrix.select_columns(&self.origins) };
        Matrix { columns: self.columns[1], ..kept }
    }

    /// A number for each given column as one for each wanted column. An added column gets zero.
    pub(super) fn reorder(&self, values: &[f32]) -> Vec<f32> {
        let moved = self.origins.iter().map(|origin| values[origin.column]);
        moved.chain(std::iter::repeat(0.0)).take(self.columns[1]).collect()
    }
}

impl Schema {
    /// For each of these columns, its position in `given`: by name if both schemas have names, and
    /// otherwise the same. A name with no exact match may differ in case, in the spaces around it,
    /// and by underscores for spaces, which is how LightGBM saves names.
    pub fn positions_in(&self, given: &Self) -> Result<Vec<usize>> {
        let columns = [given.columns().len(), self.columns().len()];
        match (given.names(), self.names()) {
            (Some(given), Some(wanted)) => match_names(&given, &wanted),
            _ if columns[0] == columns[1] => Ok((0..columns[0]).collect()),
            _ => Err(Error::Data(format!(
                "the data has {} columns, but {} are expected; columns go by position unless both sides \
                 name them",
                columns[0], columns[1]
            ))),
        }
    }

    /// The column of this name, or else the only one that matches it loosely: see [`Self::positions_in`].
    pub fn find(&self, name: &str) -> Option<usize> {
        Some(match_names(&self.names()?, &[name]).ok()?[0])
    }
}

/// The position among `given` of each wanted name.
fn match_names(given: &[&str], wanted: &[&str]) -> Result<Vec<usize>> {
    let plain = |name: &str| canonical(name).to_lowercase().replace(' ', "_");
    let exact: HashMap<_, _> = given.iter().copied().zip(0..).collect();
    let claimed: HashSet<_> = wanted.iter().collect();
    let mut loose = HashMap::<String, Vec<usize>>::new();
    for (column, name) in given.iter().enumerate().filter(|(_, name)| !claimed.contains(name)) {
        loose.entry(plain(name)).or_default().push(column);
    }
    let find = |name: &&str| {
        if let Some(&column) = exact.get(name) {
            return Ok(column);
        }
        match loose.remove(&plain(name)).unwrap_or_default()[..] {
            [column] => Ok(column),
            [first, second, ..] => Err(Error::Data(format!(
                "the column {name:?} is expected, and both {:?} and {:?} could be it; rename one",
                given[first], given[second]
            ))),
            [] => {
                const SHOWN: usize = 12;
                Err(Error::Data(format!(
                    "the data has no column {name:?}; it has {:?}{}",
                    &given[..given.len().min(SHOWN)],
                    if given.len() > SHOWN { " and more" } else { "" }
                )))
            }
        }
    };
    wanted.iter().map(find).collect()
}

/// The codes of `to` for the categories of `from`, unless they are the same or either side has no names.
fn recode(from: &Categories, to: &Categories) -> Option<Recoding> {
    if from == to {
        return None;
    }
    let (from, to) = (from.names()?, to.names()?);
    let book = (!to.starts_with(&from)).then(|| Codebook::new(to))?;
    let known = from.iter().map(|name| book.code(name).into()).collect();
    Some(Recoding { known, unknown: book.unknown().into() })
}
