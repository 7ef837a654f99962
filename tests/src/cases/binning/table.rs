//! A plain table of values, and every form in which a data set can hold it.

use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::Backend;
use clboost_core::data::{Categories, Column, ColumnKind, Cuts, Dataset, Matrix, Schema};
use clboost_core::train::{Alone, Peers};

use crate::harness::Random;

/// What a column's values are drawn from.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Continuous,
    /// This many whole numbers around zero.
    Levels(usize),
    /// Codes below this number.
    Codes(usize),
    /// Zeros of both signs, subnormal numbers, infinities and their neighbours.
    Awkward,
}

impl Kind {
    fn draw(self, random: &mut Random) -> f32 {
        match self {
            Self::Continuous => random.between(-1.0, 2.0).powi(3),
            Self::Levels(levels) => random.below(levels) as f32 - (levels / 2) as f32,
            Self::Codes(codes) => random.below(codes) as f32,
            Self::Awkward => {
                let magnitudes = [0.0, 1e-45, 3e-45, 1e-39, f32::MIN_POSITIVE, f32::MAX, f32::INFINITY];
                magnitudes[random.below(magnitudes.len())] * if random.chance(0.5) { 1.0 } else { -1.0 }
            }
        }
    }
}

/// A column of each sort, with the share of its values that are present.
pub const MIXED: [(Kind, f64); 13] = [
    (Kind::Continuous, 1.0),
    (Kind::Levels(2), 1.0),
    (Kind::Continuous, 0.6),
    (Kind::Levels(1), 1.0),
    (Kind::Codes(5), 0.9),
    (Kind::Continuous, 0.0),
    (Kind::Levels(256), 1.0),
    (Kind::Levels(256), 0.9),
    (Kind::Awkward, 0.8),
    (Kind::Codes(3000), 1.0),
    (Kind::Levels(16), 1.0),
    (Kind::Levels(300), 0.95),
    (Kind::Continuous, 0.02),
];

/// How a data set holds its values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    RowMajor,
    ColumnMajor,
    Double,
    /// With a number for missing values.
    Marked,
    Sparse,
    /// Entries in falling order, some of them NaN.
    SparseUnsorted,
    /// Batches of this many rows, in each of the other forms by turns.
    Batches(usize),
}

pub const MATRIX_FORMS: [Form; 6] =
    [Form::RowMajor, Form::ColumnMajor, Form::Double, Form::Marked, Form::Sparse, Form::SparseUnsorted];

#[derive(Clone)]
pub struct Table {
    /// NaN is missing.
    pub rows: Vec<Vec<f32>>,
    pub categorical: Vec<bool>,
    pub weights: Option<Vec<f32>>,
}

impl Table {
    pub fn random(seed: u64, rows: usize, columns: &[(Kind, f64)]) -> Self {
        let cell = |random: &mut Random, &(kind, present): &(Kind, f64)| match random.chance(present) {
            true => kind.draw(random),
            false => f32::NAN,
        };
        let rows = Random::new(seed).vec(rows, |random| columns.iter().map(|at| cell(random, at)).collect());
        let categorical = columns.iter().map(|(kind, _)| matches!(kind, Kind::Codes(_))).collect();
        Self { rows, categorical, weights: None }
    }

    pub fn of_column(values: impl IntoIterator<Item = f32>) -> Self {
        let rows = values.into_iter().map(|value| vec![value]).collect();
        Self { rows, categorical: vec![false], weights: None }
    }

    /// Gives the rows weights from 1e-6 to 1e6, and a tenth of them zero.
    pub fn weighted(self) -> Self {
        let weight = |random: &mut Random| match random.chance(0.1) {
            true => 0.0,
            false => 10f32.powf(random.between(-6.0, 6.0)),
        };
        Self { weights: Some(Random::new(1).vec(self.rows.len(), weight)), ..self }
    }

    pub fn select(&self, rows: impl Iterator<Item = usize> + Clone) -> Self {
        let weights = self.weights.as_ref().map(|weights| rows.clone().map(|row| weights[row]).collect());
        let rows = rows.map(|row| self.rows[row].clone()).collect();
        Self { rows, categorical: self.categorical.clone(), weights }
    }

    /// A column's present values in the rows of positive weight, in rising order, with their weights.
    pub fn sorted_column(&self, column: usize) -> Vec<(f32, f64)> {
        let weight = |row: usize| self.weights.as_ref().map_or(1.0, |weights| weights[row].into());
        let mut values: Vec<_> =
            (0..self.rows.len()).map(|row| (self.rows[row][column], weight(row))).collect();
        values.retain(|&(value, weight)| !value.is_nan() && weight > 0.0);
        values.sort_by(|a, b| a.0.total_cmp(&b.0));
        values
    }

    pub fn dataset(&self, form: Form) -> Result<Dataset<'static>> {
        let (columns, cells) = (self.categorical.len(), self.rows.iter().flatten().copied());
        let matrix = match form {
            Form::RowMajor => Matrix::dense(cells.collect::<Vec<_>>(), columns)?,
            Form::ColumnMajor => {
                let cells = (0..columns).flat_map(|column| self.rows.iter().map(move |row| row[column]));
                Matrix::column_major(cells.collect::<Vec<_>>(), columns)?
            }
            Form::Double => Matrix::dense(
                cells.map(|value| f64::from(value) * (1.0 + 1e-10)).collect::<Vec<_>>(),
                columns,
            )?,
            Form::Marked => {
                let cells = cells.map(|value| if value.is_nan() { -999.0 } else { value });
                Matrix::dense(cells.collect::<Vec<_>>(), columns)?.with_missing(-999.0)
            }
            Form::Sparse | Form::SparseUnsorted => self.compressed(form == Form::SparseUnsorted)?,
            Form::Batches(size) => {
                let (table, rows) = (Arc::new(self.clone()), self.rows.len());
                return Dataset::from_batches(move || {
                    let (table, starts) = (table.clone(), (0..rows).step_by(size));
                    starts
                        .zip(MATRIX_FORMS.into_iter().cycle())
                        .map(move |(start, form)| table.select(start..rows.min(start + size)).dataset(form))
                });
            }
        };
        let column = |&categorical: &bool| Column {
            name: None,
            kind: if categorical {
                ColumnKind::Categorical(Categories::Unnamed)
            } else {
                ColumnKind::Numeric
            },
        };
        let data =
            Dataset::new(matrix).with_schema(Schema::new(self.categorical.iter().map(column).collect())?)?;
        match &self.weights {
            Some(weights) => data.with_weights(weights.clone()),
            None => Ok(data),
        }
    }

    fn compressed(&self, unsorted: bool) -> Result<Matrix<'static>> {
        let (mut offsets, mut entries) = (vec![0], Vec::new());
        for row in &self.rows {
            let start = entries.len();
            let stored = |&(column, value): &(u32, f32)| !value.is_nan() || unsorted && column % 50 == 2;
            entries.extend((0..).zip(row.iter().copied()).filter(stored));
            if unsorted {
                entries[start..].reverse();
            }
            offsets.push(entries.len());
        }
        let (indices, values): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
        Matrix::csr(offsets, indices, values, self.categorical.len())
    }

    pub fn cuts(&self, form: Form, max_bin: usize, backend: &Arc<dyn Backend>) -> Result<Arc<Cuts>> {
        self.dataset(form)?.cuts(max_bin, backend, &alone())
    }
}

pub fn alone() -> Arc<dyn Peers> {
    Arc::new(Alone)
}
