//! Feature rows with what is known of each.

use std::sync::Arc;

use super::{Matrix, Schema, Shared};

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

/// Rows to train on or to evaluate. Cloning copies no rows.
#[derive(Clone, Debug)]
pub struct Dataset<'a> {
    matrix: Matrix<'a>,
    schema: Arc<Schema>,
    targets: Targets<'a>,
}

impl<'a> Dataset<'a> {
    /// Rows of unnamed numeric columns, with no labels yet.
    pub fn new(matrix: Matrix<'a>) -> Self {
        let targets = Targets { rows: matrix.rows(), ..Targets::default() };
        Self { schema: Arc::new(Schema::numeric(matrix.columns())), matrix, targets }
    }

    /// The feature values.
    pub fn matrix(&self) -> &Matrix<'a> {
        &self.matrix
    }

    /// The columns.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Labels, weights and the like.
    pub fn targets(&self) -> &Targets<'a> {
        &self.targets
    }
}
