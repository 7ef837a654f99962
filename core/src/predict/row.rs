//! One row at a time, on the calling thread, with no allocation.

use rustc_hash::FxHashMap;

use super::Predictor;
use crate::backend::Finish;
use crate::data::{Categories, ColumnKind};
use crate::forest::flat::Ordered;
use crate::{Error, Result};

impl Predictor {
    /// The value of one row, in which NaN is missing. `out` must have room for the model's outputs; the
    /// result is the returned part of it.
    ///
    /// This runs on the calling thread whatever the device, and only a predictor's first call allocates.
    pub fn predict_row<'o>(&self, row: &[impl Ordered], out: &'o mut [f32]) -> Result<&'o [f32]> {
        self.finish_row(row, self.finish(&self.default_rounds), out)
    }

    /// [`Predictor::predict_row`] for margins.
    pub fn predict_row_margins<'o>(&self, row: &[impl Ordered], out: &'o mut [f32]) -> Result<&'o [f32]> {
        self.finish_row(row, Finish::MARGINS, out)
    }

    /// An empty row to fill by column name. Make one for each thread, and use it for many predictions.
    pub fn named_row(&self) -> Result<NamedRow<'_>> {
        let columns = self.model.schema().columns();
        let names = columns.clone().enumerate().map(|(at, column)| Some((column.name.as_deref()?, at)));
        let unnamed = || Error::Model("the model's columns have no names; pass rows by position".into());
        let mut row = NamedRow {
            predictor: self,
            positions: names.collect::<Option<_>>().ok_or_else(unnamed)?,
            codes: FxHashMap::default(),
            values: vec![f64::NAN; columns.len()],
            out: vec![0.0; self.model.outputs()],
        };
        for (at, column) in columns.enumerate() {
            match &column.kind {
                ColumnKind::Categorical(Categories::Text(names)) => {
                    row.codes.extend(names.iter().map(|name| (at, Level::Text(name))).zip(0..));
                }
                ColumnKind::Categorical(Categories::Integers(numbers)) => {
                    row.codes.extend(numbers.iter().map(|&number| (at, Level::Integer(number))).zip(0..));
                }
                ColumnKind::Categorical(Categories::Unnamed) | ColumnKind::Numeric => {}
            }
        }
        Ok(row)
    }

    fn finish_row<'o>(&self, row: &[impl Ordered], finish: Finish, out: &'o mut [f32]) -> Result<&'o [f32]> {
        self.model.check_width(row.len())?;
        let (outputs, room) = (self.model.outputs(), out.len());
        let cramped = || Error::Data(format!("the output has room for {room} values; it needs {outputs}"));
        let margins = out.get_mut(..outputs).ok_or_else(cramped)?;
        margins.copy_from_slice(&self.base_margin);
        self.default_plan()?.forest.add_row(|feature| row[feature], margins);
        Ok(finish.apply(margins, outputs))
    }
}

/// What a column of a [`NamedRow`] is set to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    /// A number, or a category that is an integer. NaN is missing.
    Number(f64),
    /// A category's name.
    Text(&'a str),
}

macro_rules! cell_from {
    ($($number:ty),*) => {$(
        impl From<$number> for Cell<'_> {
            fn from(number: $number) -> Self {
                Self::Number(number as f64)
            }
        }
    )*};
}
cell_from!(f32, f64, i32, i64, u32);

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Level<'a> {
    Text(&'a str),
    Integer(i64),
}

/// A row that is filled by column name. A column that has not been set is missing.
#[derive(Clone, Debug)]
pub struct NamedRow<'p> {
    predictor: &'p Predictor,
    positions: FxHashMap<&'p str, usize>,
    /// The code of each column's each category.
    codes: FxHashMap<(usize, Level<'p>), u32>,
    values: Vec<f64>,
    out: Vec<f32>,
}

impl NamedRow<'_> {
    /// Sets a column. A category that the model has never seen is one that no split lists.
    pub fn set<'c>(&mut self, name: &str, cell: impl Into<Cell<'c>>) -> Result<&mut Self> {
        let unknown = || Error::Data(format!("the model has no column named {name:?}"));
        let at = *self.positions.get(name).ok_or_else(unknown)?;
        let code =
            |level, unseen: usize| self.codes.get(&(at, level)).map_or(unseen as f64, |&code| code.into());
        self.values[at] = match (&self.predictor.model.schema().column(at).kind, cell.into()) {
            (ColumnKind::Categorical(Categories::Text(all)), Cell::Text(text)) => {
                code(Level::Text(text), all.len())
            }
            (_, Cell::Text(text)) => {
                return Err(Error::Data(format!("column {name:?} takes numbers, not the text {text:?}")));
            }
            (ColumnKind::Numeric | ColumnKind::Categorical(Categories::Unnamed), Cell::Number(number)) => {
                number
            }
            (_, Cell::Number(number)) if number.is_nan() => number,
            (ColumnKind::Categorical(Categories::Integers(all)), Cell::Number(number)) => {
                if number.fract() == 0.0 {
                    code(Level::Integer(number as i64), all.len())
                } else {
                    all.len() as f64
                }
            }
            (ColumnKind::Categorical(Categories::Text(_)), Cell::Number(number)) => {
                return Err(Error::Data(format!("column {name:?} takes a category's name, not {number}")));
            }
        };
        Ok(self)
    }

    /// Makes every column missing.
    pub fn clear(&mut self) -> &mut Self {
        self.values.fill(f64::NAN);
        self
    }

    /// The row's value, as from [`Predictor::predict_row`].
    pub fn predict(&mut self) -> Result<&[f32]> {
        self.predictor.predict_row(&self.values, &mut self.out)
    }
}
