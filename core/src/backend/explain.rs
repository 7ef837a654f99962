//! Explaining predictions.

use crate::Result;
use crate::data::Matrix;
use crate::explain::Task;

/// Computes SHAP values.
pub trait Explaining {
    /// Runs the task's jobs on at least one row, and passes each row's sums to [`Task::finish`] with its
    /// part of `out`. The memory that this takes does not grow with the number of rows.
    ///
    /// A row's result must not depend on the other rows or on timing. It may differ between backends by
    /// rounding.
    fn explain(&self, task: &Task<'_>, rows: &Matrix<'_>, out: &mut [f32]) -> Result<()>;
}
