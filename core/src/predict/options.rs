//! What is asked of a predictor, and what it answers.

use std::ops::{Deref, Range};

use crate::{Error, Result};

/// What to predict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PredictKind {
    /// The objective's own scale, such as probabilities.
    #[default]
    Value,
    /// The sum of the base margin and the trees, for each output.
    Margin,
    /// The number of the leaf in each tree, as the model's maker counts them.
    Leaf,
}

/// The settings of one prediction.
#[derive(Clone, Debug, Default)]
pub struct PredictOptions<'a> {
    /// What to predict.
    pub kind: PredictKind,
    /// The rounds to use. `None` is all up to the model's best iteration, if it has one.
    pub rounds: Option<Range<usize>>,
    /// `rows × outputs` margins to start from, row-major, in place of the model's base score.
    pub base_margin: Option<&'a [f32]>,
}

/// A row-major table of predictions, which can be used as a slice.
#[derive(Clone, Debug, PartialEq)]
pub struct Predictions {
    pub(super) values: Vec<f32>,
    rows: usize,
    columns: usize,
}

impl Predictions {
    pub(super) fn zeros(rows: usize, columns: usize) -> Result<Self> {
        let values = rows.checked_mul(columns).and_then(|len| bytemuck::try_zeroed_vec(len).ok());
        let too_many = || {
            Error::Limit(format!(
                "{rows} rows of {columns} predictions do not fit in memory; pass fewer rows"
            ))
        };
        Ok(Self { values: values.ok_or_else(too_many)?, rows, columns })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of values for each row.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The values, row after row.
    pub fn into_vec(self) -> Vec<f32> {
        self.values
    }
}

impl Deref for Predictions {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.values
    }
}
